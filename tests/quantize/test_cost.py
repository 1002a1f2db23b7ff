"""Which layers the cost model leaves in FP16, and in which order the others follow."""

from trtbuild.quantize.cost import FLOATS
from trtbuild.quantize.curve import ranked, slower_sites
from trtbuild.quantize.scheme import Scheme, Site


def site(name, gain, source):
    return Site(name, [(name, 0, f"{name}_input")], [name], macs=1, gain=gain, values=1000, sources=[source])


def scheme(*sites, unfolded=()):
    return Scheme("int8", list(sites), len(sites), [], unfolded=list(unfolded))


def test_a_small_layer_pays_only_where_it_needs_no_kernel_to_round_its_input():
    sites = [site("large", 50, FLOATS), site("behind", 1, "large"), site("alone", 1, FLOATS)]
    assert slower_sites(scheme(*sites)) == ("alone",)
    assert set(slower_sites(scheme(*sites, unfolded=["behind_input"]))) == {"alone", "behind"}


def test_where_nothing_pays_the_recipes_precision_stands():
    assert slower_sites(scheme(site("first", 1, FLOATS), site("second", 1, "first"))) == ()


def test_of_equally_harmful_layers_the_one_that_saves_least_goes_first():
    sites = [site("large", 50, FLOATS), site("middling", 20, FLOATS), site("small", 5, FLOATS)]
    order = ranked(scheme(*sites), {each.name: 1.0 for each in sites})
    assert [each.name for each in order] == ["small", "middling", "large"]
