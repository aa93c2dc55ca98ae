"""Measure the valley in the rows between each two neighbouring neurons."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from evoclust.arrays import Floats, Ints
from evoclust.evolution.chromosome import Chromosome
from evoclust.evolution.habitat import Habitat
from evoclust.neurons.kernels import claim, share_out

class C:
    rho=.8; h=.07; hp=0.0; wide=True; bg=False; cross=True; pull=1.0; near=5; piece=.25; lo=.15; minpiece=16

@dataclass(frozen=True)
class Valleys:
    counts: Floats
    log_heights: Floats
    neurons: Ints
    peaks: Floats
    peak_widths: Floats
    floors: Floats
    floor_widths: Floats
    crossing: Floats

    def evidence(self, group_heights):
        a = np.exp(np.clip(self.log_heights - group_heights, -30, 0))[self.neurons] * self.peak_widths
        p, v, b = self.peaks, self.floors[:, None], C.rho * self.floor_widths[:, None]
        e = (p + v) / (a + b) + 1e-300
        z = np.sqrt(np.maximum(2 * (xlogy(p, p / (e * a)) + xlogy(v, v / (e * b))), 0))
        return np.maximum((z * np.sign(p / a - v / b)).min(axis=1), self.crossing)


def patches_of(habitat, chromosome):
    X = habitat.X; d = X.shape[1]
    costs = np.array([g.order.cost(X, g.tensor) for g in chromosome])
    shares = costs.copy()
    share_out(shares, np.log([g.share for g in chromosome]), np.full(len(X), -np.inf))
    claim(shares, habitat.weights)
    if C.bg: shares = chromosome.claims
    from evoclust.neurons import Ellipsoid; E = Ellipsoid()
    out = []; logh = []
    for j, g in enumerate(chromosome):
        own = chromosome.claims[j] + 1e-12 * shares[j]
        logh.append(np.log(g.share) - own @ costs[j] / max(own.sum(), 1e-300))
        rows = np.flatnonzero(shares[j])
        if not len(rows): rows = costs[j].argsort()[:1]; shares[j, rows] = own[rows] = 1e-9
        if g.order.label in (1, 2):
            out.append((j, rows, shares[j, rows], *g.order.moments(g.tensor))); continue
        todo = [(rows, 0)]
        while todo:
            rows, depth = todo.pop()
            w = own[rows]; Z = habitat.take(rows)
            t = E.start(Z, w, chromosome.prior); mu, S = E.moments(t)
            loss = w @ (E.cost(Z, t) - costs[j, rows]) / w.sum() - np.log(w.sum() / own.sum())
            side = (Z - mu) @ np.linalg.eigh(S)[1][:, -1] > 0
            if depth < 4 and loss > C.piece and min(w[side].sum(), w[~side].sum()) >= C.minpiece / 2:
                todo += [(rows[side], depth + 1), (rows[~side], depth + 1)]
            else:
                out.append((j, rows, shares[j, rows], mu, S))
    return out, np.array(logh)


def measure(habitat: Habitat, chromosome: Chromosome) -> Valleys:
    X = np.ascontiguousarray(habitat.X)
    P, logh = patches_of(habitat, chromosome)
    owner = np.array([p[0] for p in P]); mu = np.array([p[3] for p in P]); S = np.array([p[4] for p in P])
    I, J = np.triu_indices(len(P), 1)
    keep = owner[I] != owner[J]; I, J = I[keep], J[keep]
    delta = mu[J] - mu[I]
    M = S[I] + S[J]
    gap = np.full((len(P), len(P)), np.inf)
    gap[I, J] = gap[J, I] = 1 + np.einsum('ea,ea->e', delta, np.linalg.solve(M, delta[..., None])[..., 0])
    best = np.zeros(len(X)); lab = np.zeros(len(X), int)
    for i, p in enumerate(P):
        m = p[2] > best[p[1]]; best[p[1][m]] = p[2][m]; lab[p[1][m]] = i
    idx = habitat.neighbours[0]
    adj = np.zeros(gap.shape, bool); adj[lab[:, None], lab[idx[:, :C.near]]] = True
    adj |= minimum_spanning_tree(np.where(np.isfinite(gap), gap, 0)).toarray() > 0
    adj |= adj.T
    keep = adj[I, J]; I, J = I[keep], J[keep]
    rec = []
    for i, j in zip(I, J):
        delta = mu[j] - mu[i] + 1e-12
        M = S[i] + S[j]
        for _ in range(5):
            u = np.linalg.solve(M, delta)
            si, sj = np.sqrt(u @ S[i] @ u), np.sqrt(u @ S[j] @ u)
            M = S[i] / si + S[j] / sj
        Mi = np.linalg.inv(M); u = Mi @ delta; L = u @ delta
        si, sj = np.sqrt(u @ S[i] @ u) / L, np.sqrt(u @ S[j] @ u) / L
        pull = np.zeros(len(X)); w = np.zeros(len(X))
        for k, sg in ((i, 1), (j, -1)):
            rows, r = P[k][1:3]; D = X[rows] - mu[k]
            pull[rows] += sg * r * ((D @ Mi) * D).sum(1) / max(r.sum(), 2); w[rows] += r
        rows = np.flatnonzero(w); t = np.zeros(len(X))
        t[rows] = ((X[rows] - mu[i]) @ u + C.pull * pull[rows]) / L
        m0, m1 = (np.average(t[P[k][1]], weights=P[k][2] * 0 + P[k][2]) for k in (i, j))
        if C.pull and X.shape[1] > 3:
            m0, m1 = m0, max(m1, m0 + 1e-3)
        else: m0, m1 = 0, 1
        t = (t[rows] - m0) / (m1 - m0); w = w[rows]; si /= m1 - m0; sj /= m1 - m0
        grid = np.linspace(0, 1, 41)
        def F(h): return np.sqrt(2) * (np.exp(-(grid[:, None] - t) ** 2 / (2 * h * h)) @ w)
        hv = max(C.h, (1 - 2 * (si + sj)) / 6) if C.wide else C.h
        hs = [min(max(C.h, C.hp * s), max(s, .003)) if C.wide else max(C.h, C.hp * s) for s in (si, sj)]
        f = F(hv); lo = int(C.lo * 40); at = lo + f[lo:41 - lo].argmin()
        pk = F(hs[0])[:at + 1].max(), F(hs[1])[at:].max()
        # crossing
        cr = []
        for a, b in ((i, j), (j, i)):
            from scipy.linalg import eigh
            val, vec = eigh(S[a], S[b]); v = vec[:, -1]
            y = (X[P[a][1]] - mu[b]) @ v; r = P[a][2]
            cr.append(min(r[y > 2].sum(), r[y < -2].sum()) / max(r.sum(), 1e-9) * (1 if val[-1] > 4 else 0))
            cr[-1] = np.sqrt(cr[-1] * r.sum()) if cr[-1] > .1 else 0
        rec.append((owner[i], owner[j], *pk, *hs, f[at], hv, min(cr) if C.cross and min(cr) > 0 else -np.inf))
    R = np.array(rec).reshape(-1, 9)
    return Valleys(np.array([g.share for g in chromosome]), logh, R[:, :2].astype(int), R[:, 2:4], R[:, 4:6], R[:, 6], R[:, 7], R[:, 8])
