/**
 * One-way links, from the particular things that people ask about to the general words that tools
 * are described with: "umbrella" suggests "weather", but not the other way round. A word that
 * suggests "file" is also recognised as a file extension.
 */
export const ASSOCIATIONS = {
  files: `
    txt md markdown json yaml yml toml xml ini log html css py ts sh sql zip > file
    pdf doc docx xls xlsx ppt pptx csv tsv > file
    save persist > write file
    docx doc > word document
    report essay letter resume > document
    csv tsv > table spreadsheet
    png jpg jpeg gif webp svg bmp tiff heic > image file
    mp3 wav flac ogg m4a > audio file
    mp4 mov mkv avi webm > video file
    disk drive desktop > file directory
    ls > list directory
    mkdir > create directory
    cat > read file
    rm > delete file
    mv > move file
    cp > copy file
    bold italic underline font highlight > format style text
    fix correct rewrite revise tweak adjust > edit update
    gather collect grab pull > get fetch
    tell see look > get show
    explain describe > detail info description
    turn > convert`,
  development: `
    commit branch rebase stash checkout blame > git
    fork star > repository github
    sprint epic backlog kanban > issue board project
    npm pip pypi maven cargo gem nuget > package dependency
    react vue angular svelte tailwind > component ui framework
    button modal dialog navbar card > component element
    outdated upgrade > version latest update
    stacktrace traceback > error log
    hang stuck frozen > process kill
    sha md5 checksum > hash
    whois dns registrar > domain
    pod helm namespace > kubernetes cluster
    s3 bucket blob > storage object
    ec2 lambda azure gcp aws > cloud
    postgres mysql sqlite mongodb redis bigquery snowflake > database query
    os hardware cpu gpu battery uptime > system
    paste > clipboard
    think reason brainstorm > thought thinking plan`,
  web: `
    url http https www > web page fetch
    google bing > web search
    chrome firefox safari tab > browser
    website webpage > browser url
    form textbox > fill input
    html css dom > page element
    slack discord telegram whatsapp > message chat
    twitter reddit instagram facebook linkedin > post social
    outlook > email calendar
    youtube tiktok bilibili > video
    spotify playlist album > music
    aloud narrate > speech audio
    ocr > text image recognize
    english chinese french spanish german japanese > language`,
  charts: `
    pie bar scatter histogram radar funnel heatmap treemap > chart
    visualize plot > generate chart
    proportion percentage breakdown > pie
    distribution frequency > histogram
    correlation > scatter
    over_time > trend history
    uml mermaid graphviz > diagram
    plus sum > add calculate
    minus > subtract calculate
    multiply divide sqrt equation formula integral derivative > calculate math expression
    median variance deviation > statistics
    dice shuffle > random
    celsius fahrenheit mile kilometer kilogram pound inch > unit convert`,
  world: `
    rain snow sunny wind humidity temperature umbrella storm cold warm > weather forecast
    pollution smog aqi > air quality
    tomorrow yesterday tonight today > date
    monday tuesday wednesday thursday friday saturday sunday weekend > date day
    hour minute utc > time
    busy free_time availability > calendar
    holiday festival > calendar date
    drive walk cycle bike commute > route directions
    bus subway metro > transit route
    restaurant cafe shop museum hospital > place poi
    address street > location map
    altitude > elevation
    airport fly > flight
    airbnb stay rent > listing accommodation
    eat breakfast lunch dinner ingredient cuisine menu > recipe meal food
    calorie protein diet > nutrition food
    disease symptom treatment patient > medical
    gene protein dna > biology
    arxiv pubmed scholar academic literature research journal citation > paper
    happening current_events > news
    football soccer basketball nba nfl tennis > sport game match
    horoscope zodiac tarot astrology > fortune
    museum gallery exhibition sculpture artist > art
    novel isbn > book`,
  money: `
    nasdaq nyse dow dividend etf portfolio invest investor > stock market finance
    bitcoin btc ethereum eth solana dogecoin defi nft > crypto blockchain
    dollar euro yen yuan usd eur cny gbp jpy > currency
    gold silver oil > commodity price
    balance_sheet cash_flow revenue profit > financial statement
    candlestick ohlc > price history
    rsi macd moving_average > technical indicator
    bullish bearish mood > sentiment
    analyst > recommendation rating
    gdp inflation unemployment > economic indicator
    cheap expensive discount > price
    refund subscription > payment`,
};
