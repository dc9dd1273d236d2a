"""Chinese commands, spoken in the lounge."""

from tests.reflex.sentences import check_effects, check_replies


async def test_actions_and_values(chinese):
    await check_effects(
        chinese,
        """
        把空调调到22度 => climate.lounge=22°
        把空調調到２２度 => climate.lounge=22°
        空调调到二十六度半 => climate.lounge=26.5°
        卧室空调设为二十二点五度 => climate.bedroom=22.5°
        温度调高两度 => climate.lounge=26°
        空调调低一点 => climate.lounge=23°
        卧室空调改成制热模式 => climate.bedroom=heat
        能不能帮我把台灯关一下？ => light.desk=off
        关了台灯 => light.desk=off
        台灯关了吧 => light.desk=off
        台灯亮度调到百分之三十 => light.desk=30%
        台灯调到最暗 => light.desk=1%
        灯光暗一点 => light.lounge=70%
        落地灯调成蓝色 => light.floor_lamp=#0000ff
        落地灯色温调到四千 => light.floor_lamp=4000K
        拉上窗帘 => cover.lounge=closed
        卧室窗帘开一半 => cover.bedroom=50%
        书房风扇开到最大 => fan.study=100%
        声音大一点 => media_player.speaker=40%
        小声点 => media_player.speaker=20%
        暂停播放 => media_player.speaker=paused
        开始打扫 => vacuum.robot=cleaning
        扫地 / 让扫地机器人回去充电 => vacuum.robot=returning
        打开大门 / 是的 => lock.front=unlocked
        """,
    )


async def test_targets(chinese):
    await check_effects(
        chinese,
        """
        关掉厨房的灯 => light.ceiling=off light.counter=off
        关闭吸顶灯 => light.ceiling=off
        关闭出房的灯 => light.ceiling=off light.counter=off
        把卧室的空条关掉 => climate.bedroom=off
        2楼的灯都关掉 => light.bedroom=off light.desk=off
        打开所有的风扇 => fan.bedroom=100% fan.study=100%
        关闭家里所有台灯 => light.desk=off
        把书房和卧室的灯关了 => light.bedroom=off light.desk=off
        关闭卧室的灯和空调 => climate.bedroom=off light.bedroom=off
        打开咖啡机，然后关掉台灯 => light.desk=off switch.coffee=on
        除了台灯，二楼的灯都关掉 => light.bedroom=off
        把除了厨房和客厅以外的灯都关掉 => light.bedroom=off light.desk=off
        打开落地灯 / 把它调到10% => light.floor_lamp=10%
        台灯开着吗 / 关掉 => light.desk=off
        打开风扇 / 书房的 => fan.study=100%
        """,
    )


async def test_what_never_acts(chinese):
    await check_effects(
        chinese,
        """
        别关灯
        不要关台灯
        台灯不用关了
        台灯没关
        台灯关了
        台灯关了吗
        关灯吗
        我把台灯关了
        客厅灯暗
        一点关灯
        一点调暗台灯
        七点打开落地灯
        要是没人就关灯
        怎么打开车库门
        空调能制热吗
        打开阳台的灯
        关闭所有吊灯
        把空调调到一百度
        台灯调到百分之两百
        窗帘全部打开
        打开车裤门
        关门
        室温18度
        你开了落地灯
        卧室窗帘拉开了吧
        能制热吗
        关掉一半的灯
        开大灯
        关掉客厅小灯
        把咖啡机关上
        购物清单加牛奶了吗
        购物清单加上牛奶然后关灯
        """,
    )


async def test_replies(chinese):
    await check_replies(
        chinese,
        """
        把空调调到22度 => 已把客厅空调调到22°。
        打开风扇 => 哪台风扇：卧室风扇还是书房风扇？
        台灯开着吗 => 是的，台灯开着。
        台灯关了没有 => 没有，台灯开着。
        大门锁了吗？ => 是的，大门锁着。
        哪些灯关着 => 落地灯关着。
        书房多少度 => 书房温度是21.5°C。
        书房的温度是多少 => 书房温度是21.5°C。
        落地灯调成蓝色亮度50 => 已把落地灯调到蓝色 50%。
        在购物清单里加一下鸡蛋吧 => 已把鸡蛋加到购物清单。
        把雞蛋加到購物清單 => 已把雞蛋加到购物清单。
        在购物清单里加上牛奶 / 购物清单里有什么 => 购物清单里有Rice和牛奶。
        """,
    )
