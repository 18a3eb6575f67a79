"""One random set of RDMs, written in every format with shuffled order and extra metadata."""

from dataclasses import dataclass
from itertools import product

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from rsatoolbox.rdm import RDMs
from scipy.spatial.distance import squareform

from cortexfit import InputError
from cortexfit.config.search import RdmFile
from cortexfit.io.rdms.reader import read_subject_rdms
from helpers.matlab import create_cells

REGIONS = ["V1", "IT"]


@dataclass
class Study:
    """`squares` is (regions, subjects, sessions, n, n), in the order of `labels`."""

    squares: np.ndarray
    labels: list[str]
    label_name: str
    subjects: list[str]
    rng: np.random.Generator

    @property
    def session_means(self):
        """The (subjects, n, n) RDMs of the region IT."""
        return self.squares[1].mean(axis=1)

    def create_metadata(self):
        image_count = len(self.labels)
        return {
            "category": self.rng.choice(["face", "house"], image_count),
            "luminance": self.rng.random(image_count),
            "note": "pilot",
            "n_subjects": len(self.subjects),
        }

    def create_shuffled_rdms(self):
        indices = self.rng.permutation(list(np.ndindex(self.squares.shape[:3])))
        descriptors = {
            "ROI": [REGIONS[index] for index in indices[:, 0]],
            "participant": [self.subjects[index] for index in indices[:, 1]],
            "session": indices[:, 2].tolist(),
            "age": (20 + indices[:, 1]).tolist(),
        }
        patterns = {self.label_name: self.labels, "category": self.create_metadata()["category"]}
        squares = self.squares[tuple(indices.T)]
        return RDMs(squares, rdm_descriptors=descriptors, pattern_descriptors=patterns)


def write_npz(study, directory):
    variables = {"data": study.session_means, study.label_name: study.labels}
    np.savez(directory / "a.npz", **variables, **study.create_metadata())
    return {"path": directory / "a.npz"}


def write_npz_with_regions(study, directory):
    variables = {"rdms": study.squares, study.label_name: study.labels, "roi_names": REGIONS}
    np.savez(directory / "a.npz", **variables, subjects=study.subjects)
    return {"path": directory / "a.npz", "region": "IT", "axes": "regions subjects sessions"}


def write_mat_struct(study, directory):
    fields = {"data": np.moveaxis(study.session_means, 0, -1), study.label_name: study.labels}
    scipy.io.savemat(directory / "a.mat", {"study": fields | study.create_metadata()})
    return {"path": directory / "a.mat", "key": "study.data"}


def write_mat_73_cells(study, directory):
    variables = {
        "D": create_cells(study.session_means),
        study.label_name: create_cells(study.labels),
    }
    hdf5storage.savemat(str(directory / "a.mat"), variables, store_python_metadata=False)
    return {"path": directory / "a.mat"}


def write_struct_per_subject(study, directory):
    structs = np.zeros(len(study.subjects), [("rdm", "O"), (study.label_name, "O"), ("subj", "O")])
    for index, square in enumerate(study.session_means):
        order = study.rng.permutation(len(square))
        labels = create_cells([study.labels[row] for row in order])
        structs[index] = (square[np.ix_(order, order)], labels, study.subjects[index])
    scipy.io.savemat(directory / "a.mat", {"data": structs})
    return {"path": directory / "a.mat"}


def write_matlab_toolbox(study, directory):
    structs = np.zeros(study.squares.shape[:3], [("RDM", "O"), ("name", "O"), ("color", "O")])
    for region, subject, session in np.ndindex(structs.shape):
        name = f"{REGIONS[region]} | {study.subjects[subject]} | Session: {session + 1}"
        structs[region, subject, session] = (study.squares[region, subject, session], name, [0] * 3)
    scipy.io.savemat(directory / "a.mat", {"RDMs": structs, study.label_name: study.labels})
    return {"path": directory / "a.mat", "region": "IT"}


def write_meadows(study, directory):
    variables = {}
    for subject, square in zip(study.subjects, study.session_means, strict=True):
        order = study.rng.permutation(len(square))
        variables[f"rdmutv_{subject}"] = squareform(square[np.ix_(order, order)])
        variables[f"stimuli_{subject}"] = np.array(study.labels)[order]
    scipy.io.savemat(directory / "a.mat", variables)
    return {"path": directory / "a.mat"}


def write_rsatoolbox(study, directory):
    study.create_shuffled_rdms().save(str(directory / "a.h5"), file_type="hdf5")
    return {"path": directory / "a.h5", "region": "IT"}


def write_pair_table(study, directory):
    table = study.create_shuffled_rdms().to_df().sample(frac=1, random_state=study.rng)
    table.assign(rt=study.rng.random(len(table))).to_csv(directory / "a.csv", index=False)
    return {"path": directory / "a.csv", "region": "IT"}


def write_square_tables(study, directory):
    paths = [directory / f"rdm_{subject}.csv" for subject in study.subjects]
    for path, square in zip(paths, study.session_means, strict=True):
        table = pd.DataFrame(square, study.labels, study.labels)
        table.iloc[:, study.rng.permutation(len(square))].to_csv(path)
    return {"path": paths}


def write_labelled_rows(study, directory):
    pairs = list(zip(*np.triu_indices(len(study.labels), 1), strict=True))
    header = [f"{study.labels[first]}|{study.labels[second]}" for first, second in pairs]
    rows = [squareform(square) for square in study.session_means]
    table = pd.DataFrame(rows, pd.Index(study.subjects, name="subject"), header)
    table.iloc[:, study.rng.permutation(len(pairs))].to_csv(directory / "a.tsv", sep="\t")
    return {"path": directory / "a.tsv"}


WRITERS = [
    write_npz,
    write_npz_with_regions,
    write_mat_struct,
    write_mat_73_cells,
    write_struct_per_subject,
    write_matlab_toolbox,
    write_meadows,
    write_rsatoolbox,
    write_pair_table,
    write_square_tables,
    write_labelled_rows,
]


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=20, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    image_count=st.integers(4, 11),
    absent_count=st.integers(0, 2),
    subject_count=st.integers(1, 6),
    stem=st.sampled_from(["image_{}", "{}"]),
    label_form=st.sampled_from(["{}.png", "{}", "other{}"]),
    label_name=st.sampled_from(["images", "stimulus_id", "conds", "shown"]),
    can_omit_options=st.booleans(),
)
def test_file_gives_the_written_rdms_or_an_input_error(
    tmp_path_factory,
    write,
    seed,
    image_count,
    absent_count,
    subject_count,
    stem,
    label_form,
    label_name,
    can_omit_options,
):
    rng = np.random.default_rng(seed)
    stems = [stem.format(number + 1) for number in range(image_count + absent_count)]
    images = rng.permutation(len(stems))[:image_count]
    squares = np.zeros((2, subject_count, 2, len(stems), len(stems)))
    for index in product(*map(range, squares.shape[:3])):
        squares[index] = squareform(rng.random(len(stems) * (len(stems) - 1) // 2))
    labels = [label_form.format(stems[image]) for image in images]
    subjects = ["kim", "al", "zed", "bo", "cy", "di"][:subject_count]
    study = Study(squares[..., images, :][..., images], labels, label_name, subjects, rng)
    options = write(study, tmp_path_factory.mktemp("rdms"))
    if can_omit_options:
        options = {"path": options["path"]}
    is_unlabelled_number = label_name == "shown" and labels[0].isdigit()
    has_unclear_labels = label_form == "other{}" or is_unlabelled_number
    # With as many subjects as images, the categories could describe either.
    is_unambiguous = not (can_omit_options or has_unclear_labels or subject_count == image_count)

    try:
        result = read_subject_rdms(RdmFile(**options), [f"{stem}.png" for stem in stems], "the set")
    except InputError:
        if is_unambiguous:
            raise
        return

    is_present = np.isin(np.arange(len(stems)), images)
    expected = np.where(np.outer(is_present, is_present), squares[1].mean(axis=1), np.nan)
    order = [subjects.index(name) for name in result.subject_names] or list(range(subject_count))
    assert sorted(order) == list(range(subject_count))
    assert_allclose(result.values[:, 0], [squareform(expected[i], checks=False) for i in order])
