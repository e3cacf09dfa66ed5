"""The learner as a scikit-learn estimator."""

import html
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ontonet.checks import brief
from ontonet.errors import InputError
from ontonet.learning.learner import Learner
from ontonet.learning.model import ENGINE_TYPES
from ontonet.learning.rows import Matrix, as_sparse


def _text_columns(X: Any) -> str:
    names = [
        name
        for name in getattr(X, "columns", ())
        if any(isinstance(cell, str) for cell in np.ravel(X[name]))
    ]
    return f", in the column(s) {brief(names)}" if names else ""


class OntologyClassifier(Learner, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network that learns a taxonomy in stages, and needs no old rows to keep the old classes.

    Args:
        ontology: The classes and their parents. Without it, they come from the columns of y.
        multilabel: A row may have several classes. y is a list for each, or a 0/1 matrix.
        freeze: Lock all earlier weights at each stage, so that old scores keep every bit.
        random_state: The seed.
        encoder: A sentence encoder, by its name on the model hub or its folder. X is then texts.
        width, depth: The neurons that all classes share in a block, and the number of blocks.
        branch_width: The further neurons that each top branch gets for itself.
        skip: The head reads the features too.
        leak: The slope of the ReLU below 0.
        replay: Rehearse old classes from the memory. Without it, they are forgotten.
        zip: After each stage, make the top block the identity. See `zip_block`.
        lasso, keep: The strength of the group lasso, and the share of neurons that it spares.
        steps: For each stage. By default they follow from the rows and the classes.
        batch_size: The rows in a step.
        optimizer: "adam" or "sgd".
        learning_rate, weight_decay, label_smoothing: As usual.
        threads: For training, prediction and the encoder. Default: every core. They change no
            result.
        progress: A function to call during training, or whether to show a bar.
    """

    def _validated(self, X: Any, first: bool) -> Matrix:
        options = {"dtype": ENGINE_TYPES, "accept_sparse": True, "ensure_all_finite": False}
        try:
            x = validate_data(self, X, reset=first, **options)
        except ValueError as error:
            texts = "convert string" in str(error)
            hint = f"{_text_columns(X)}; for texts, set encoder=" if texts else ""
            raise InputError(f"{error}{hint}") from None
        return as_sparse(x) if scipy.sparse.issparse(x) else np.asarray(x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = self.multilabel is True
        return tags

    def _html_summary(self) -> str:
        if not self.__sklearn_is_fitted__():
            return ""
        return f"<pre>{html.escape(self.summary())}</pre>{self.ontology_._repr_html_()}"

    def _repr_html_inner(self) -> str:
        return f"{super()._repr_html_inner()}{self._html_summary()}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Notebooks ask for this first, and scikit-learn's own would leave the summary out."""
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] += self._html_summary()
        return bundle
