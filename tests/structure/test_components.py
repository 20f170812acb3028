from hypothesis import given

from linkkit.api.structure import components
from tests.compress import plain


def classes(lists):
    """The sizes of the groups of nodes that reach each other."""
    reach = [{node, *own} for node, own in enumerate(lists)]
    for via in range(len(lists)):
        for reached in reach:
            if via in reached:
                reached |= reach[via]
    groups = {frozenset(other for other in own if node in reach[other]) for node, own in enumerate(reach)}
    return [len(group) for group in groups]


@given(plain.web_like_lists())
def test_components_follow_the_definition(lists):
    strong = classes(lists)
    weak = classes([own + inward for own, inward in zip(lists, plain.transposed(lists), strict=True)])
    assert components(plain.graph_of(lists)) == {
        "strong_components": len(strong),
        "largest_strong_component": max(strong),
        "weak_components": len(weak),
        "largest_weak_component": max(weak),
    }


def test_cnr_2000(linkkit, public_data):
    graph = public_data / "cnr-2000" / "cnr-2000.graph"
    facts = linkkit("info", graph, "--components", "--keep-self-links", "--json").json
    assert (facts["nodes"], facts["links"], facts["strong_components"]) == (325_557, 3_216_152, 100_977)
