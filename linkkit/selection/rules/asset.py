"""Images, media, fonts, styles, scripts and archives, which hold no page. The extension tells them."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule
from linkkit.urls.assets import are_assets


class Asset(Rule):
    reason = "asset"
    parameters = ("keep_assets",)

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list and not options.keep_assets

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        if batch.nodes.kind != "url":
            return None
        return batch.cache.get("assets", lambda: {"is_asset": are_assets(batch.nodes.names)})["is_asset"]

    def explain(self, graph: Graph, node: int) -> str:
        return "its extension is that of an image, media, font, style, script or archive; see `keep_assets`"
