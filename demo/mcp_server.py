"""A pantry and a bin calendar, as an MCP server on stdio. It keeps its stock in memory."""

from datetime import datetime, timedelta

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("household", log_level="WARNING")
stock = {"rice": 2, "eggs": 6, "milk": 1, "coffee": 0, "tomatoes": 4}
BIN_WEEKDAYS = {"general waste": 0, "recycling": 2, "garden waste": 4}
READS = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READS)
def list_pantry() -> dict[str, int]:
    """查看储藏室的食物库存。List the food in the pantry, and how much there is of each."""
    return stock


@server.tool()
def stock_pantry(item: str, count: int = 1) -> str:
    """增减储藏室的食物。Add food to the pantry, or take some out with a negative count."""
    item = item.strip().lower()
    stock[item] = max(0, stock.get(item, 0) + count)
    return f"The pantry has {stock[item]} of {item}."


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def empty_pantry() -> str:
    """清空储藏室的库存。Strike everything from the pantry's list."""
    stock.clear()
    return "The pantry is empty."


@server.tool(annotations=READS)
def next_bin_days() -> dict[str, str]:
    """查询下次收垃圾的日期。Tell when each rubbish bin is next collected."""
    today = datetime.now().astimezone()
    return {
        name: f"{today + timedelta((weekday - today.weekday()) % 7):%A %Y-%m-%d}"
        for name, weekday in BIN_WEEKDAYS.items()
    }


if __name__ == "__main__":
    server.run()
