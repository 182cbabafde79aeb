/** Entries of the form `词,同义词=english,words`, in simplified Chinese. */
export const CHINESE = {
  actions: `
    获取,取得,获得,得到=get 读取,阅读,读=read 查看,显示,展示=show 列出,列表,清单=list
    搜索,检索,搜,搜寻=search 查找,寻找,找=find 查询,查=query,search 创建,新建,建立=create
    生成,制作=generate 添加,增加,新增=add 插入=insert 追加=append 写入,写,编写,撰写=write
    保存,存储,储存=save 更新=update 编辑,修改,更改=edit 替换=replace 删除,移除,删=delete
    清空,清除,清理=clear 重置=reset 移动=move 重命名,改名=rename 复制,拷贝=copy 粘贴=paste
    合并=merge 拆分,分割=split 转换,转成,转为,转化,换算=convert 导出=export 导入=import
    上传=upload 下载=download 运行,执行=run,execute 启动,开始=start 打开=open 关闭=close
    停止,终止,结束=stop 取消=cancel 暂停=pause 重启=restart 刷新=refresh 发送,发=send
    发布=publish 回复=reply 转发=forward 分享,共享=share 检查,检测=check 验证,校验=validate
    测试=test 分析=analyze 计算,算=calculate 比较,对比=compare 总结,摘要,概要,概览=summary
    提取,抽取=extract 解析=parse 排序=sort 筛选,过滤=filter 统计=statistics 选择=select
    设置,设定=set 配置=config 启用=enable 禁用=disable 撤销,回滚=undo 恢复=restore 等待=wait
    监控,监视=monitor 订阅=subscribe 登录=login 注册=register 压缩=compress 解压=unzip
    推荐,建议=recommend 预测=predict 加密=encrypt 解密=decrypt 保护=protect 安装=install
    部署=deploy 备份=backup 同步=sync 翻译=translate 识别=recognize 绘制,画=draw 打印=print
    播放=play 录制=record 预订,预约=book 规划,计划=plan 连接=connect 调整=adjust 思考=think`,
  qualities: `
    最新=latest 最近,近期=recent 当前,现在,目前=current 实时=realtime 历史=history
    热门,热点,热搜,热榜,流行=trending,hot 排行,排名,榜单,榜=ranking,top 趋势,走势=trend
    所有,全部=all 批量,多个=multiple 附近,周边=nearby 相关,相似=related 随机=random
    信息,资料,资讯=information 详情,详细=detail 状态=status 分类,类别,类型=category
    名称,名字=name 数量=count 大小=size 错误=error 示例,例子=example 结果=result 关键词,关键字=keyword`,
  files: `
    文件=file 文件夹,目录=directory 路径=path 文档=document 文本,文字=text 内容=content
    表格,表=table 电子表格,工作表,工作簿=spreadsheet 单元格=cell 幻灯片,演示文稿=slide,presentation
    段落=paragraph 标题=title,heading 页面,页=page 页眉=header 页脚=footer 脚注=footnote
    格式=format 样式,风格=style 字体=font 颜色=color 模板=template 布局=layout 大纲=outline
    笔记,备忘录=note 报告=report 水印=watermark 剪贴板=clipboard 附件=attachment 形状=shape`,
  development: `
    代码,源码=code 仓库=repository 分支=branch 提交=commit,submit 合并请求=pull,request
    问题,工单=issue,problem 题目=problem 任务,待办=task 项目=project 标签=tag 版本=version
    依赖=dependency 软件包=package 函数=function 命令=command 终端=terminal 脚本=script
    进程=process 日志=log 环境=environment 应用=application 组件=component 接口=api 漏洞=vulnerability
    数据=data 数据库=database 字段=field 索引=index 服务器=server 容器=container 集群=cluster
    系统=system 电脑=computer 内存=memory 磁盘=disk 网络=network 域名=domain 密码=password
    权限=permission 模型=model 知识=knowledge 记忆=memory 安全=security 性能=performance`,
  web: `
    网页=web,page 网站=website 网址,链接=url 浏览器=browser 浏览=browse 访问,跳转=navigate
    点击,单击=click 输入,填写=fill,input 截图,截屏=screenshot 滚动=scroll 悬停=hover 拖动,拖拽=drag
    按钮=button 表单=form 元素=element 抓取,爬取=scrape,fetch 键盘=keyboard 鼠标=mouse
    必应=bing 谷歌=google 百度=baidu 微博=weibo 知乎=zhihu 微信=wechat 抖音=douyin 豆瓣=douban
    哔哩哔哩=bilibili 小红书=xiaohongshu 淘宝=taobao 腾讯=tencent 网易=netease 头条=toutiao,headline
    高德=amap 飞书=feishu 钉钉=dingtalk 推特=twitter 维基=wikipedia 百科=encyclopedia`,
  charts: `
    图表=chart 图=chart,image 饼图,饼状图=pie,chart 柱状图,条形图=bar,column,chart 折线图=line,chart
    散点图=scatter,chart 雷达图=radar,chart 直方图=histogram 流程图=flowchart 思维导图,脑图=mindmap
    词云=word,cloud 可视化=visualize 公式=formula 数学=math 平均=average 比例,占比=proportion`,
  people: `
    邮件,邮箱=email 消息,短信=message 聊天,对话=chat 频道=channel 群,群组=group 通知=notification
    提醒=reminder 日历,日程=calendar 会议=meeting 事件,活动=event 用户=user 账号,账户=account
    联系人=contact 作者=author 客户=customer 公司,企业=company 团队=team 评论=comment 帖子=post
    电话,手机=phone 招聘,职位=job`,
  world: `
    地图=map 位置,地点=location 地址=address 坐标,经纬度=coordinates 路线,路径规划,导航=route
    距离=distance 城市=city 国家=country 地区,区域=region 驾车,开车=driving 步行=walking 骑行=cycling
    公交,地铁=transit 火车,列车,高铁,动车,车次=train 车站,火车站=station 票,车票,余票=ticket
    航班,机票,飞机=flight 机场=airport 酒店,住宿=hotel 旅行,旅游=travel 景点=attraction 餐厅=restaurant
    出发=departure 到达=arrival 中转,换乘=transfer 时间,几点=time 日期=date 时区=timezone
    今天,今日=today 明天=tomorrow 昨天=yesterday 每日,每天=daily 每周,一周,本周=week 节假日=holiday
    天气=weather 预报=forecast 温度,气温=temperature 下雨=rain 空气=air 地震=earthquake
    菜谱,食谱=recipe 菜,菜品=dish 美食,食物=food 吃=eat 做饭,烹饪=cook 食材=ingredient 菜单=menu
    健康=health 医疗,医学=medical 药品,药物=drug 新闻=news 文章=article 论文,文献=paper 研究=research
    书,图书,书籍=book 科技,技术=technology 体育=sport 游戏=game 娱乐=entertainment 汽车=car
    农历,阴历=lunar 公历,阳历=solar 黄历=almanac,calendar 星座=horoscope 运势,算命=fortune
    出生,生日=birth 中国,中文=chinese 英文,英语=english 语言=language 艺术=art 博物馆=museum`,
  money: `
    股票,个股=stock 股价=stock,price 价格,多少钱=price 行情=market,quote 市场=market 基金=fund
    指数=index 金融,财经,财务=finance 财报=financial,statement 收入,营收=revenue 利润=profit
    分红,股息=dividend 投资=invest 交易=trade 汇率=exchange,rate 货币=currency 加密货币=crypto
    比特币=bitcoin 钱包=wallet 余额=balance 支付,付款=payment 订单=order 发票=invoice 商品,产品=product
    购物,消费=shopping 优惠,折扣=discount 黄金=gold 商业=business 经济=economy`,
  media: `
    图片,图像,照片=image 图标=icon 视频=video 电影=movie 电视剧,电视=tv 音频,声音=audio 语音=speech
    音乐,歌曲,歌=music 字幕=subtitle 裁剪=crop 缩放=resize 旋转=rotate 二维码=qr,code 动画=animation`,
};
