export function tool(name, description = "", properties = {}) {
  return { name, description, inputSchema: { type: "object", properties } };
}

export const catalogue = [
  {
    id: "files",
    tools: [
      tool("read_file", "Read the contents of a file."),
      tool("write_file", "Write text to a file."),
      tool("delete_file", "Delete a file."),
      tool("list_directory", "List the entries of a directory."),
      tool("create_directory", "Create a directory."),
    ],
  },
  {
    id: "forge",
    displayName: "GitHub",
    tools: [
      tool("createIssue", "Create an issue in a repository."),
      tool("listIssues", "List the issues of a repository."),
      tool("mergePullRequest", "Merge a pull request."),
      tool("mergeBranch", "Merge one branch into another."),
      tool("search", "Search code."),
    ],
  },
  {
    id: "mail",
    instructions: "Works with a Fastmail account.",
    tools: [
      tool("send_email", "Send an email."),
      tool("search", "Search messages."),
      tool("set_flag", "Flag a message.", { flag: { enum: ["starred", "spam"] } }),
    ],
  },
  {
    id: "office",
    tools: [
      tool("read_spreadsheet", "Read cells from a spreadsheet."),
      tool("read_presentation", "Read the slides of a presentation."),
      tool("summarize_document", "Summarize a document."),
      { ...tool("op7"), title: "Résumé builder" },
    ],
  },
  {
    id: "browser",
    tools: [
      tool("navigate", "Navigate to a URL."),
      tool("take_screenshot", "Take a screenshot of the page."),
      tool("getHTMLSource", "The markup of the page."),
    ],
  },
  { id: "weather", tools: [tool("get_forecast", "The forecast for a city.")] },
  { id: "hackernews", tools: [tool("top", "The front page.")] },
  {
    id: "tielu",
    tools: [tool("yupiao", "查询火车余票。"), tool("zhengwandian", "查询列车正晚点。")],
  },
];
