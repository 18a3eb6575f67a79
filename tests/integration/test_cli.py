import re
from zipfile import ZipFile

from numpy.testing import assert_array_equal
from PIL import Image

from cortexfit import bundle, gaudy
from helpers.commands import run_command
from helpers.images import create_image


def test_gaudy_command_preserves_image_size(project):
    image = create_image(0, 40)[:25]
    Image.fromarray(image).save(project / "wide.v2.bmp")
    with ZipFile(project / "set.zip", "w") as archive:
        archive.write(project / "wide.v2.bmp", "../inner/wide.v2.bmp")
        archive.write(project / "wide.v2.bmp", "inner/wide.v2.bmp")
    exit_code, output = run_command("gaudy", "set.zip", "out")
    assert exit_code == 0, output
    assert_array_equal(Image.open("out/wide.v2.png"), gaudy(image))


def test_help_describes_cortexfit_and_its_templates():
    assert "report.html" in run_command("run", "--help")[1]
    output = run_command("init", "--help")[1]
    for template in bundle.CONFIGS.glob("*.yaml"):
        assert re.search(rf"^ +{template.stem} +[A-Z]", output, re.MULTILINE)
