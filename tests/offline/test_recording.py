"""The recording of GPT-2 that the story's last step shows."""

import json

import pytest
from offline_support import differences
from support import FIXTURES

from tictacformer import InputError
from tictacformer.offline.record_gpt2 import record
from tictacformer.offline.recording import read_recording


@pytest.mark.usefixtures("real_hub")
def test_the_shipped_recording_is_what_the_real_gpt2_gives(tmp_path):
    record(tmp_path / "new.json")
    changed = differences(read_recording(), read_recording(tmp_path / "new.json"), 1e-3)
    assert not list(changed), "Run `python -m tictacformer.offline.record_gpt2`."


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_and_a_damaged_recording_is_refused(tmp_path, version):
    recording = read_recording(FIXTURES / f"recording-v{version}.json")
    (prompt,) = recording["prompts"]
    assert prompt["picture"]["words"][prompt["source"]] == prompt["answer"] == "by"

    del prompt["likeliest"]
    (tmp_path / "damaged.json").write_text(json.dumps(recording))
    with pytest.raises(InputError, match=r"likeliest is missing.*record_gpt2"):
        read_recording(tmp_path / "damaged.json")
