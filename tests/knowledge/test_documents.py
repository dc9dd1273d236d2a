async def test_a_text_is_found_with_its_title_and_heading(library):
    await library.add(title="Boiler", text="# Care\n## Pressure\nTop it up to 1.5 bar.")
    await library.add(title="洗衣机", text="每月清洗一次滤网。")
    (found,) = await library.search("bar", limit=1)
    assert (found["title"], found["heading"]) == ("Boiler", "Care > Pressure")
    assert (await library.search("滤网"))[0]["text"] == "每月清洗一次滤网。"
