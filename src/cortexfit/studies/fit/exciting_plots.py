"""The figure of a fit's most-exciting images."""

from math import ceil
from pathlib import Path

from cortexfit.io.image_files import ImageFiles
from cortexfit.io.result_tables import read_table
from cortexfit.plotting.style import add_heading, create_figure, save_figure

MAX_COLUMN_COUNT = 6
MAX_IMAGE_COUNT = 60


def draw_exciting_images(*, archive: Path, table: Path, pdf: Path, png: Path) -> None:
    """Draw the first images that `write_exciting_images` wrote, with their neurons' scores."""
    neurons = read_table(table, ("neuron", "image")).head(MAX_IMAGE_COUNT)
    files = ImageFiles(archive)
    row_count = ceil(len(neurons) / MAX_COLUMN_COUNT)
    figure = create_figure(0.5 * MAX_COLUMN_COUNT, 0.75 * row_count + 0.1)
    for number, row in enumerate(neurons.itertuples(), start=1):
        ax = figure.add_subplot(row_count, MAX_COLUMN_COUNT, number)
        ax.imshow(files.read(row.image))
        ax.set_title(f"{row.neuron}\nheld-out r² {row.r2:.2f}")
        ax.axis("off")
    add_heading(figure, "The image that is predicted to excite each neuron most")
    save_figure(figure, pdf, png)
