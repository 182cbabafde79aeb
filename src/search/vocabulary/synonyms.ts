/**
 * Each line holds words that can stand for each other. "_" joins a phrase of two words. Inflections
 * are left out, since all words are stemmed.
 */
export const SYNONYMS = {
  actions: `
    get fetch retrieve obtain
    read view show display get
    list enumerate show browse
    search find look_up lookup look_for locate query discover
    create make generate build new produce
    add insert append put attach
    write save store persist
    update edit modify change alter patch amend
    replace substitute swap
    delete remove erase drop discard destroy purge get_rid
    clear reset wipe empty flush
    move rename relocate
    copy duplicate clone replicate
    merge combine join concatenate
    split divide separate
    convert transform turn_into export
    run execute invoke evaluate exec
    start launch begin open initialize init
    stop kill terminate cancel abort quit end halt
    close exit quit shut
    pause suspend
    resume continue
    restart reboot reload refresh
    send post submit publish
    reply respond answer
    check verify validate test lint
    analyze analysis examine inspect assess evaluate audit review
    calculate compute calculator math arithmetic
    compare comparison diff difference versus vs
    summarize summary overview digest abstract recap
    extract parse scrape pull_out
    sort order rank
    count how_many total
    select choose pick
    set configure assign
    enable activate turn_on
    disable deactivate turn_off
    undo revert rollback roll_back restore
    wait sleep delay
    watch monitor track observe subscribe
    login log_in sign_in authenticate auth
    logout log_out sign_out
    compress zip archive
    decompress unzip unpack
    recommend recommendation suggest suggestion advice
    predict forecast
    protect lock encrypt secure
    unprotect unlock decrypt
    download save fetch
    deploy release publish ship
    draw plot render visualize`,
  qualities: `
    latest recent newest current
    current now today realtime real_time live
    history historical past previous earlier
    popular trending hot top best
    multiple several many batch bulk
    all every entire whole full complete
    nearby near around close_to
    similar related alike
    available supported allowed
    active running ongoing
    upcoming future next
    daily day
    weekly week
    monthly month
    annual yearly year
    maximum max highest largest biggest
    minimum min lowest smallest
    info information detail metadata property attribute
    status state health progress
    statistics stats metric analytics
    category type kind genre class
    id identifier
    error failure exception bug crash
    example sample demo snippet
    config configuration settings preference option`,
  files: `
    directory folder dir
    size how_big how_large
    content text body
    document doc docx
    docs documentation manual guide reference
    spreadsheet excel xlsx xls workbook worksheet sheet
    presentation powerpoint ppt pptx slide deck slideshow
    markdown md
    text txt plain_text
    yaml yml
    heading title headline header
    format style formatting appearance
    color colour
    outline structure toc hierarchy tree
    template layout theme
    row record entry
    column field
    note memo
    comment remark annotation`,
  development: `
    repository repo codebase project
    pull_request pr merge_request mr
    issue ticket bug
    task todo
    label tag
    package library dependency module lib
    function method
    command shell terminal bash cli
    script code program
    javascript js
    typescript ts
    python py
    process pid
    pipeline workflow ci job
    environment env
    application app
    version release
    vulnerability cve security
    regex regexp regular_expression pattern grep
    component widget
    ui user_interface frontend
    api endpoint
    specification spec
    problem question challenge exercise`,
  web: `
    web internet online
    website site webpage web_page page
    url link uri
    navigate go_to visit open browse
    click press tap
    fill type enter input
    screenshot screen_shot capture snapshot
    hover mouse_over
    dropdown drop_down select
    crawl scrape spider
    key keyboard keystroke`,
  data: `
    database db sql
    postgres postgresql pg
    mongo mongodb
    schema structure definition
    chart graph plot diagram visualization
    mindmap mind_map
    flowchart flow_chart flow_diagram
    wordcloud word_cloud
    average mean
    percent percentage proportion ratio
    relation relationship connection edge link
    entity node
    memory remember recall memorize
    kubernetes k8s
    container docker
    instance vm virtual_machine
    cpu processor
    memory ram
    computer machine system host
    secret credential password token
    permission access privilege`,
  people: `
    email mail e_mail gmail inbox
    message chat dm conversation
    channel room
    notification notify alert reminder
    event meeting appointment
    calendar schedule agenda
    user account profile member person people
    author writer creator
    customer client contact
    organization org company business
    team group
    post tweet
    phone telephone mobile`,
  world: `
    location place position spot venue
    coordinates latitude longitude geocode gps
    route directions itinerary navigation
    distance how_far
    city town
    country nation
    train rail railway
    flight airline plane
    hotel accommodation lodging
    trip travel journey
    book reserve reservation
    time clock
    date day
    timezone time_zone
    weather forecast
    recipe dish meal food cook
    drug medicine medication
    medical health clinical
    news headline article story
    paper publication article preprint study
    wikipedia wiki encyclopedia
    definition meaning define dictionary
    art artwork painting`,
  money: `
    stock share ticker equity
    price quote cost how_much worth value
    crypto cryptocurrency coin token
    bitcoin btc
    ethereum eth
    currency forex fx exchange_rate
    finance financial
    earnings income revenue profit
    payment pay charge transaction
    invoice bill
    buy purchase order
    holder shareholder owner
    product item goods`,
  media: `
    image picture photo img pic
    icon logo symbol
    video clip movie film
    audio sound voice speech
    music song track
    transcript subtitle caption transcribe
    tts speech speak
    resize scale
    crop trim cut`,
};
