from cortexfit.storage.workspace import STORE_VERSIONS
from cortexfit.workflow.code_versions import get_numerical_version
from cortexfit.workflow.stages import STAGES


def test_new_store_version_changes_every_numerical_stage(monkeypatch):
    names = [name for name, stage in STAGES.items() if stage.version]
    old_versions = {name: get_numerical_version(name) for name in names}
    monkeypatch.setitem(STORE_VERSIONS, "features", STORE_VERSIONS["features"] + 1)
    assert all(get_numerical_version(name) != old_versions[name] for name in names)
