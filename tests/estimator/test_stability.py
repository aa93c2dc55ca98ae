"""Stability against scikit-learn's indices, and what asking for it may and may not do."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, jaccard_score

import evoclust as ec
from estimator.toys import CENTRES, Means, Scripted, at, blobs
from evoclust._comparison.pickling import pack
from evoclust._estimator import advice

X, TRUTH = blobs(600)
NOISE = np.random.default_rng(0).random((300, 6))
MERGED = at(CENTRES, clusters=np.array([0, 0, 1]))


def witnessed(answer, *others, **fields):
    def solve(problem):
        replicates = tuple(other.search(problem) for other in others)
        more = {name: (other.search(problem),) for name, other in fields.items()}
        return replace(answer.search(problem), replicates=replicates, **more)

    return Scripted(solve)


def counting(sizes):
    def solve(problem):
        sizes.append(len(problem.X))
        return Means().search(problem)

    return Scripted(solve)


def test_it_is_the_mean_agreement_with_the_replicates():
    others = [at(CENTRES), MERGED, at(CENTRES[:1]), at(np.vstack([CENTRES, CENTRES[2] + 0.1]))]
    model = ec.EvoClust(strategy=witnessed(at(CENTRES), *others)).fit(X)
    labels = [ec.EvoClust(strategy=other).fit_predict(X) for other in others]
    expected = np.mean([adjusted_rand_score(model.labels_, each) for each in labels])
    assert model.stability_ == pytest.approx(expected, abs=0.002)
    best = [
        [max(jaccard_score(model.labels_ == c, each == o) for o in set(each)) for each in labels]
        for c in range(3)
    ]
    assert_allclose(model.summary()["stability"], np.mean(best, axis=1))


def test_a_weight_counts_as_repeats():
    weights, strategy = 1 + 3 * (TRUTH == 0), witnessed(at(CENTRES), *[MERGED] * 3)
    weighted = ec.EvoClust(strategy=strategy).fit(X, sample_weight=weights)
    repeated = ec.EvoClust(strategy=strategy).fit(X.repeat(weights, axis=0))
    assert weighted.stability_ == pytest.approx(repeated.stability_)
    assert_allclose(weighted.summary()["stability"], repeated.summary()["stability"])


def test_runners_up_are_held_to_the_same_witnesses():
    strategy = witnessed(at(CENTRES), *[MERGED] * 3, alternatives=MERGED, hall_of_fame=at(CENTRES))
    model = ec.EvoClust(strategy=strategy).fit(X)
    assert model.stability_ == model.hall_of_fame_[0].stability_ < 0.6
    assert model.alternatives_[0].stability_ == 1


@pytest.mark.parametrize("name", ec.available()["strategies"])
def test_every_strategy_has_it_whatever_the_threads(name, tmp_path):
    one, two = (ec.EvoClust(3, name, random_state=0, n_jobs=n).fit(X[:90]) for n in (1, 2))
    ec.save(two, tmp_path / "model")
    for other in (ec.load(tmp_path / "model"), pickle.loads(pickle.dumps(two))):
        assert 0.5 < one.stability_ == other.stability_ <= 1
        assert_array_equal(one.summary()["stability"], other.summary()["stability"])
        assert other.solution_.replicates == () and other._state.witnesses is None


@pytest.mark.parametrize("strategy", ["kmeans", ec.MessyGA(population=1, generations=0)])
def test_an_arbitrary_cut_is_unstable(strategy):
    assert ec.EvoClust(5, strategy, random_state=0).fit(NOISE).stability_ < 0.7


def test_reruns_are_few_small_and_made_once_when_asked_for():
    sizes, rows = [], blobs(6000)[0]
    model = ec.EvoClust(3, counting(sizes)).fit(rows)
    rows[:] = 0
    travelled = pickle.loads(pack(model))  # as a worker of `compare` returns it
    assert sizes == [6000]
    assert model.stability_ == 1 and model.summary()["stability"].tolist() == [1, 1, 1]
    assert sizes == [6000, 2000, 2000, 2000]
    assert travelled.stability_ == 1


def test_reruns_are_silent(tmp_path, capsys):
    shown, path = [], tmp_path / "checkpoint"
    strategy = ec.MessyGA(
        population=1,
        generations=10**9,
        patience=None,
        init=TRUTH,
        checkpoint=path,
        callback=lambda generation: shown.append(generation.model.stability_) or True,
    )
    model = ec.EvoClust(strategy=strategy, verbose=True).fit(X)
    path.unlink()
    capsys.readouterr()
    assert model.stability_ == 1
    assert len(shown) == 1 and np.isnan(shown[0])
    assert not path.exists() and capsys.readouterr().err == ""
    assert model.strategy_.checkpoint == path


def test_a_failed_rerun_loses_no_model():
    answers = [at(CENTRES)]
    model = ec.EvoClust(strategy=Scripted(lambda problem: answers.pop().search(problem))).fit(X)
    with pytest.warns(UserWarning, match="a rerun of Scripted failed"):
        assert model.summary()["size"].sum() == len(X)
    assert np.isnan(model.stability_) and "unknown" in advice.trust(model)


def test_a_bad_replicate_is_blamed_on_the_strategy():
    with pytest.raises(ValueError, match="returned as a replicate NoneType"):
        ec.EvoClust(strategy=at(CENTRES, replicates=(None,))).fit(X)


def test_batches_are_judged_together():
    model = ec.EvoClust(3, Means()).partial_fit(X)
    assert model.stability_ == 1
    assert model.partial_fit(X[:1]).stability_ == 1
    assert model.summary()["stability"].tolist() == [1, 1, 1]


def test_a_cluster_too_rare_for_the_sample_is_not_judged():
    rows = np.vstack([blobs(30_000)[0], np.full((12, 3), 500.0)])
    strategy = witnessed(at(np.vstack([CENTRES, rows[-1]])), *[at(CENTRES)] * 3)
    model = ec.EvoClust(strategy=strategy, random_state=0).fit(rows)
    assert model.summary()["stability"].isna().tolist() == [False, False, False, True]
    assert "Too few rows were sampled to judge cluster 3." in advice.trust(model)
    assert not advice.is_doubtful(model)


@pytest.mark.parametrize(
    ("answer", "others", "words", "is_doubtful"),
    [
        (at(CENTRES), [at(CENTRES)] * 3, "1.00 of 1: another seed should group the rows", False),
        (at(CENTRES), [at(CENTRES)] * 2 + [MERGED], "may draw some of the borders", False),
        (at(CENTRES), [at(CENTRES)] + [MERGED] * 2, "Do not trust clusters 0 and", True),
        (at(CENTRES), [MERGED] * 3, "do not trust these clusters", True),
        (at(CENTRES[:1]), [at(CENTRES[:1])] * 3, "should also find one", False),
        (at(CENTRES[:1]), [MERGED] * 3, "0.00 of 1: do not trust this answer", True),
    ],
)
def test_the_words(answer, others, words, is_doubtful):
    model = ec.EvoClust(strategy=witnessed(answer, *others)).fit(X)
    assert words in advice.trust(model) and advice.is_doubtful(model) == is_doubtful


def test_a_split_is_offered_only_if_one_cluster_was_found_freely():
    strategy = witnessed(at(CENTRES[:1]), alternatives=MERGED)
    _, split, how = advice.one_cluster(ec.EvoClust(strategy=strategy).fit(X))
    assert "into 2: 67% of the rows (low x1" in split and "--clusters 2" in how
    for settings in ({"n_clusters": 1}, {"max_clusters": 1}):
        assert advice.one_cluster(ec.EvoClust(strategy=strategy, **settings).fit(X)) == []
    assert "all the rows are the same" in advice.one_cluster(ec.EvoClust().fit(X[:9] * 0))[0]
