"""Runs a command on a new 100-column terminal, relaying this process's stdin and stdout."""
import fcntl, os, pty, select, struct, sys, termios

pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 100, 0, 0))
    os.execvp(sys.argv[1], sys.argv[1:])

while True:
    source = select.select([terminal, 0], [], [])[0][0]
    try:
        data = os.read(source, 65536)
    except OSError:  # Linux reports the terminal's closing as an error.
        break
    if not data:
        break
    os.write(1 if source == terminal else terminal, data)

sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
