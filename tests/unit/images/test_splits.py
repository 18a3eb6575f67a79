import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cortexfit.images.identity import compute_thumbnail
from cortexfit.images.splits import split_held_out
from cortexfit.images.transforms import make_gaudy
from helpers.images import create_image

SOURCE_IMAGES = [create_image(index) for index in range(40)]
IMAGES = SOURCE_IMAGES + [make_gaudy(image) for image in SOURCE_IMAGES[:15]]
THUMBNAILS = np.stack([compute_thumbnail(image) for image in IMAGES])


@given(seed=st.integers(0, 1000), subset_size=st.integers(1, 15))
def test_held_out_split_keeps_near_duplicates_in_one_subset(seed, subset_size):
    order = np.random.default_rng(seed).permutation(len(IMAGES))

    subsets = split_held_out(THUMBNAILS[order], [subset_size, 10])

    assert [len(subset) for subset in subsets[:2]] == [subset_size, 10]
    source_indices = [set(order[subset] % 40) for subset in subsets]
    assert sum(map(len, source_indices)) == len(set.union(*source_indices)) == 40
