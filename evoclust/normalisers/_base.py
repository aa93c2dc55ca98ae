"""The contract of a normaliser."""

import numpy as np

from evoclust._arrays import Floats
from evoclust._component import Component
from evoclust.normalisers._columns import shifted_and_scaled

type State = dict[str, np.ndarray]


class Normaliser(Component):
    """The base class of an invertible scaling, from the user's units to those of the search.

    An affine normaliser defines only `fit`, and any other all four methods. One that mixes columns
    cannot take rows with missing cells. All built-in ones but "none" map a constant column to 0.

    Examples
    --------
    >>> class Halve(ec.Normaliser):
    ...     def fit(self, X, weights):
    ...         return {"shift": np.zeros(X.shape[1]), "scale": np.full(X.shape[1], 2.0)}
    >>> ec.EvoClust(1, normaliser=Halve()).fit([[2.0], [4.0]]).normalise([[10.0]])
    array([[5.]])
    """

    def fit(self, X: Floats, weights: Floats) -> State:
        """Learn the map. Unlike a scikit-learn scaler, a normaliser returns what it learns.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            Finite rows.
        weights : ndarray of shape (n,)
            Their positive weights.

        Returns
        -------
        dict of ndarray
            The state, which becomes ``EvoClust.normaliser_state_``.

        Examples
        --------
        >>> from evoclust.normalisers import MinMax
        >>> MinMax().fit(np.array([[10.0], [12.0]]), np.ones(2))
        {'shift': array([10.]), 'scale': array([2.])}
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit")

    def transform(self, X: Floats, state: State) -> Floats:
        """Normalise rows.

        Parameters
        ----------
        X : ndarray of shape (n, d)
            In the user's units.
        state : dict of ndarray
            What `fit` returned.

        Returns
        -------
        ndarray of shape (n, d)
            By default ``(X - state["shift"]) / state["scale"]``.

        Examples
        --------
        >>> state = {"shift": np.array([10.0]), "scale": np.array([2.0])}
        >>> ec.Normaliser().transform(np.array([[11.0]]), state)
        array([[0.5]])
        """
        return shifted_and_scaled(X, state["shift"], state["scale"])

    def inverse(self, Z: Floats, state: State) -> Floats:
        """Undo `transform`.

        Parameters
        ----------
        Z : ndarray of shape (n, d)
            Normalised rows.
        state : dict of ndarray
            What `fit` returned.

        Returns
        -------
        ndarray of shape (n, d)
            In the user's units.

        Examples
        --------
        >>> state = {"shift": np.array([10.0]), "scale": np.array([2.0])}
        >>> ec.Normaliser().inverse(np.array([[0.5]]), state)
        array([[11.]])
        """
        return Z * state["scale"] + state["shift"]

    def log_jacobian(self, X: Floats, state: State) -> Floats:
        """The log of the factor by which `transform` scales volume at each row.

        Parameters
        ----------
        X, state
            As for `transform`.

        Returns
        -------
        ndarray of shape (n,)
            What is added to a log density to return it to the user's units.

        Examples
        --------
        >>> state = {"shift": np.array([10.0]), "scale": np.array([2.0])}
        >>> np.exp(ec.Normaliser().log_jacobian(np.array([[11.0]]), state))
        array([0.5])
        """
        return np.full(len(X), -np.log(np.abs(state["scale"])).sum())
