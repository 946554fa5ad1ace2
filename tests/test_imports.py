from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph("crawler", "goalcrawl", "ranking", "store", "workers", cache_dir=None)
    # goalcrawl/__init__.py imports its API lazily, and holds the version that the API's modules import.
    imports = {name: graph.find_modules_directly_imported_by(name) - {"goalcrawl"} for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)  # a cycle raises
