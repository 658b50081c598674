"""Fit the passage ranker and the gate. crates/selector/src/model.rs evaluates them."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from train_data import Array

# Several small networks side by side form one wider network with less variance.
MEMBER_COUNT, MEMBER_WIDTH = 4, 12
STEP_COUNT, BATCH_CASE_COUNT = 900, 24
LEARNING_RATE, WEIGHT_DECAY = 0.02, 2e-3
GATE_INVERSE_REGULARIZATION = 0.1


@dataclass
class Rows:
    """The feature vectors of one case, with binary labels."""

    features: Array
    labels: Array
    # The number of rows that each sampled row represents.
    multiplicities: Array
    case_weight: float


def fit_ranker(cases: list[Rows]) -> Array:
    """Return a row per feature, the biases and the output weights.

    Adam minimizes the cross-entropy between a softmax over a case's passages and equal shares for
    its gold passages.
    """
    cases = [case for case in cases if case.labels.any()]
    generator = np.random.default_rng(0)
    means = np.concatenate([case.features for case in cases]).mean(0)
    inputs = [np.pad(case.features - means, ((0, 0), (0, 1)), constant_values=1) for case in cases]
    case_weights = np.array([case.case_weight for case in cases])
    hidden_count = MEMBER_COUNT * MEMBER_WIDTH
    parameters = generator.normal(0, 0.15, (len(means) + 2, hidden_count)).astype(np.float32)
    parameters[-1] = np.resize([0.5, -0.5], hidden_count)
    membership = np.repeat(np.eye(MEMBER_COUNT, dtype=np.float32), MEMBER_WIDTH, 0)
    momentum, variance = np.zeros_like(parameters), np.zeros_like(parameters)
    for step in range(1, STEP_COUNT + 1):
        batch = generator.choice(len(cases), BATCH_CASE_COUNT, p=case_weights / case_weights.sum())
        batch_inputs = np.concatenate([inputs[index] for index in batch])
        multiplicities = np.concatenate([cases[index].multiplicities for index in batch])
        targets = np.concatenate([cases[i].labels / cases[i].labels.sum() for i in batch])
        sizes = [len(inputs[index]) for index in batch]
        hidden = np.maximum(batch_inputs @ parameters[:-1], 0)
        outputs = membership * parameters[-1][:, None]
        odds = np.exp((hidden @ outputs).clip(-35, 35)) * multiplicities[:, None]
        totals = np.repeat(np.add.reduceat(odds, np.cumsum([0, *sizes[:-1]])), sizes, 0)
        errors = (odds / totals - targets[:, None]) / BATCH_CASE_COUNT
        input_gradient = batch_inputs.T @ (errors @ outputs.T * (hidden > 0))
        output_gradient = (hidden.T @ errors * membership).sum(1)
        gradient = np.vstack([input_gradient, output_gradient]) + WEIGHT_DECAY * parameters
        momentum = 0.9 * momentum + 0.1 * gradient
        variance = 0.99 * variance + 0.01 * gradient**2
        rate = LEARNING_RATE * (1 - step / STEP_COUNT) / (1 - 0.9**step)
        parameters -= rate * momentum / (np.sqrt(variance / (1 - 0.99**step)) + 1e-6)
        # Subnormal weights would slow the matrix products.
        parameters[np.abs(parameters) < 1e-8] = 0
    parameters[-2] -= means @ parameters[:-2]
    parameters[-1] /= MEMBER_COUNT
    return parameters.round(3)


def fit_gate(cases: list[Rows]) -> Array:
    """Return the logistic regression weights. The first feature is the constant 1."""
    model = LogisticRegression(C=GATE_INVERSE_REGULARIZATION, solver="newton-cholesky")
    model.fit(
        np.concatenate([case.features[:, 1:] for case in cases], dtype=np.float64),
        np.concatenate([case.labels for case in cases]),
        np.concatenate([case.multiplicities * case.case_weight for case in cases]),
    )
    weights: Array = np.concatenate([model.intercept_, model.coef_[0]]).astype(np.float32)
    return weights.round(3)
