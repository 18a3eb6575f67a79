"""The stages of a fit up to its scores, on planted responses and predictions."""

import numpy as np
import pandas as pd

from cortexfit.config.response_files import ResponseFileOptions
from cortexfit.images.index import write_image_index
from cortexfit.storage.atomic import write_arrays
from cortexfit.storage.workspace import Workspace
from cortexfit.studies.fit.scoring import score_fit
from cortexfit.studies.fit.sessions import read_session
from cortexfit.studies.fit.splits import Recordings, split_sessions

FOLD_COUNT = 3


class StagedFit:
    """The session "day", whose images are in `directory`/images."""

    def __init__(self, directory, response_file, **options):
        self.directory = directory
        self.workspace = Workspace(directory / "cache", directory)
        self.split = directory / "split.json"
        self.folds = []
        write_image_index(directory / "images", directory / "index.npz", self.workspace)
        read_session(
            name="day",
            response_file=response_file,
            options=ResponseFileOptions(**options),
            images=directory / "index.npz",
            download=None,
            responses=directory / "session.npz",
            workspace=self.workspace,
        )
        split_sessions(
            fit="lab",
            roles=["test"],
            neuron_identity="different",
            scheme="folds",
            fold_count=FOLD_COUNT,
            seed=0,
            responses=[directory / "session.npz"],
            split=self.split,
            workspace=self.workspace,
        )
        self.recordings = Recordings(self.split, self.workspace)
        self.session = self.recordings.sessions["day"]

    def add_predictions(self, readout, predicted):
        """Write (n_images, n_neurons) predictions, offset by a baseline of the fold's number."""
        for fold in range(FOLD_COUNT):
            self.folds.append(self.directory / f"{readout}{fold}.npz")
            write_arrays(
                self.folds[-1],
                readout=readout,
                fold=fold,
                training_counts=[0],
                predicted0=np.float32(predicted[self.recordings.folds["day"] == fold] + fold),
                baseline0=np.full(predicted.shape[1], fold, np.float32),
            )

    def compute_scores(self, fields=None):
        """Return neurons.csv, summary.csv and differences.csv."""
        files = {
            name: self.directory / f"{name}.csv" for name in ("neurons", "summary", "differences")
        }
        score_fit(
            split=self.split, folds=self.folds, fields=fields, workspace=self.workspace, **files
        )
        return [pd.read_csv(file) for file in files.values()]
