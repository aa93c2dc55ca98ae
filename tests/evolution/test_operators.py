"""Every operator leaves a valid chromosome."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust import evolution
from evoclust._mixture.changes import try_change
from evoclust._mixture.learning import learn
from evoclust.evolution._linking import Linker
from evoclust.evolution._mutation import mutate
from evoclust.evolution._repair import repair
from evoclust.evolution._seeding import genes_of, scatter_cells

seeds = st.integers(0, 2**32 - 1)
bounds = st.tuples(st.integers(1, 5), st.integers(0, 3))


def make_habitat(rng, least=1, spare=20):
    X = rng.normal(size=(240, 3)) + rng.normal(0, 8, (4, 3)).repeat(60, axis=0)
    problem = ec.Problem(X, np.ones(240), rng, orders=(ec.Ball(), ec.Ellipsoid(), ec.Curve()))
    return evolution.Habitat.of(problem, least, least + spare)


def make_chromosome(habitat, rng, count=None):
    cells = scatter_cells(habitat, count or int(rng.integers(1, 10)), rng, winding=True)
    return repair(habitat, genes_of(habitat, cells), 3, rng)


def assert_valid(chromosome, habitat):
    assert habitat.min_genes <= len(chromosome) <= habitat.max_genes
    assert all(g.order in habitat.orders and np.isfinite(g.tensor).all() for g in chromosome)
    assert sum(g.share for g in chromosome) + chromosome.background == pytest.approx(1)
    joint = [g.share * np.exp(-g.order.cost(habitat.X, g.tensor)) for g in chromosome]
    density = np.sum(joint, axis=0) + chromosome.background / np.exp(habitat.log_volume)
    price = sum(g.order.price(g.tensor, chromosome.prior) for g in chromosome)
    price += chromosome.prior.shape_price * any(g.order.label > 1 for g in chromosome)
    assert chromosome.description_length == pytest.approx(price - np.log(density).sum())


@pytest.mark.parametrize("mutation", ec.MessyGA().rates, ids=lambda m: m.__name__)
@settings(max_examples=12)
@given(seed=seeds, bounds=bounds)
def test_mutations(mutation, seed, bounds):
    rng = np.random.default_rng(seed)
    habitat = make_habitat(rng, *bounds)
    parent = make_chromosome(habitat, rng)
    before = [gene.tensor.copy() for gene in parent]
    genes = mutate(parent, habitat, {mutation: 1}, rng, daring=True)
    assert_valid(repair(habitat, genes or parent.genes, 3, rng, parent), habitat)
    assert all((gene.tensor == old).all() for gene, old in zip(parent, before, strict=True))


@given(seeds, bounds)
def test_cut_and_splice(seed, bounds):
    rng = np.random.default_rng(seed)
    habitat = make_habitat(rng, *bounds)
    mother, father = make_chromosome(habitat, rng), make_chromosome(habitat, rng)
    genes = evolution.cut_and_splice(mother, father, habitat, rng)
    assert {id(gene) for gene in genes} <= {id(gene) for gene in (*mother, *father)}
    assert_valid(repair(habitat, genes, 3, rng, mother), habitat)


@pytest.mark.parametrize("least", [1, 5])
def test_repair_replaces_an_idle_gene_and_fills_an_empty_chromosome(least):
    rng = np.random.default_rng(0)
    habitat = make_habitat(rng, least)
    ball = habitat.orders[0]
    idle = evolution.Gene(ball, ball.about(np.full(3, 1e4), 0.01), 0.2)
    for genes in ([], [*make_chromosome(habitat, rng, 4).genes[:4], idle]):
        child = repair(habitat, genes, 3, rng)
        assert_valid(child, habitat)
        assert (child.claims.sum(axis=1) >= [gene.order.fewest_rows for gene in child]).all()


def test_the_gain_of_a_local_change_is_what_the_whole_chromosome_gains():
    rng = np.random.default_rng(4)
    habitat = make_habitat(rng)
    parent = learn(habitat, make_chromosome(habitat, rng, 3).genes, 30)
    trials = [
        try_change(habitat, parent, evolution.split(parent, at, habitat, rng)) for at in range(3)
    ]
    gain, change = max(trials, key=lambda trial: trial[0])
    genes = [gene for at, gene in enumerate(parent) if at not in change.positions]
    child = learn(habitat, [*genes, *change.genes], 0, parent.background, parent.prior)
    assert gain > 10
    assert gain == pytest.approx(parent.description_length - child.description_length, abs=1)


@given(seeds, bounds)
def test_links_keep_the_bounds_and_cost_no_more_than_the_parents(seed, bounds):
    rng = np.random.default_rng(seed)
    habitat = make_habitat(rng, bounds[0])
    plain = Linker(habitat, bounds[0], sum(bounds))
    witnesses = [plain.labels(plain.link(make_chromosome(habitat, rng))) for _ in range(3)]
    linker, parent = (
        replace(plain, witnesses=witnesses),
        plain.link(make_chromosome(habitat, rng, 9)),
    )
    child = linker.link(parent, [parent])
    price = linker.pricing(child, child.borders)
    assert bounds[0] <= child.n_clusters <= sum(bounds)
    assert child.link_price == price(child.clusters) <= price(parent.clusters)


def test_witnesses_that_agree_overrule_weak_evidence():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, [4, 1], (1200, 2))
    habitat = evolution.Habitat.of(
        ec.Problem(X, np.ones(1200), rng, orders=(ec.Ellipsoid(),)), 1, 9
    )
    cells = habitat.X[:, 0].astype(int)
    tiles = repair(habitat, genes_of(habitat, cells), 0, rng)
    assert Linker(habitat, 1, 9).link(tiles).n_clusters == 1
    linker = Linker(habitat, 1, 9, [cells // 2] * 3)
    assert adjusted_rand_score(cells // 2, linker.labels(linker.link(tiles))) > 0.9
