"""The shapes that clients of D3D12LookDevPT rely on, and what a failure leaves behind."""

import pytest

from tests.support.engines import call
from tests.support.quad import write_quad

TURN = {"method": "set_camera", "params": {"yaw": 1}}
NVIDIA = "compiled evaluationReady fallbackReason"
KEYS = {
    "state": {
        "": "scenePath environmentPath projectPath projectDirty quality finalTaaActive",
        "quality": "qualityProfile restirBackend secondaryShadingRate finalTaa sharpenStrength referenceSpp",
        "quality.rayBudget": "movingSpp movingBounces staticBaseSpp staticMaxSpp staticBounces settleFrames "
        "targetGpuMs",
        "camera": "position yaw pitch baseMoveSpeed fastMoveSpeed",
        "lighting": "direction color intensity rayTMin skyEnabled skyIntensity sunIntensity sunSize environmentEnabled "
        "environmentIntensity environmentRotation emissiveTriangleLights proceduralAreaLights sunNEE skyNEE",
        "pathTracing": "mode samplesPerFrame maxBounces minBounces radianceClamp maxAccumSamples freezeAccumulation "
        "adaptiveSampling requestedSecondaryShadingRate activeSecondaryRate autoSecondaryHalfActive activeBounces",
        "restir": "requestedBackend rtxdiAvailable effective temporalReuse diMClamp reservoirMaxAge",
        "restir.rtxdiStatus": f"{NVIDIA} requestedAtBuild sdkAvailable diActive giActive version",
        "denoise": "preset presetLabel backend backendLabel activeBackend dlssMode dlssEnabledWhenAvailable enabled "
        "splitSignalDenoise realtimeReconstruction cameraJitter temporalStability jitterMode movingJitterScale "
        "currentJitterStrength cameraMotionAmount temporalHistoryValid maxHistoryFrames historyClampSigma "
        "reactiveThreshold spatialIterations atrousPasses strength",
        "denoise.dlss": f"{NVIDIA} selected active mode modeLabel renderResolution outputResolution",
        "denoise.nrd": f"{NVIDIA} selected active version selectedDenoiser resourceResolution pipelines",
        "frameState": "frameNumber progressiveSampleCount changeMask validHistoryDomains cameraCut",
        "frameState.revisions": "scene geometry material light hdri backend qualityProfile",
        "view": "debugView debugViewLabel normalMapYFlip exposure gamma toneMapper materialFocusMode selectedMaterial",
    },
    "stats": {
        "": "api adapter dxrTier materials textures vertices indices submittedIndices primitives blasGeometries "
        "tlasInstances lights emissiveTriangleLights proceduralAreaLights samplesAccumulated activeMode finalTaaActive "
        "reservoirCount",
        "resolution": "width height renderWidth renderHeight",
        "gpuTiming": "supported valid pipelineMs pathTraceMs restirReuseMs denoiseMs copyMs uiMs completedFrameSerial",
        "historyDomains": "validMask lastChangeMask",
        "resourceMemory": "frameAndHistoryBytes frameAndHistoryMiB budgetMiB withinBudget allocationProfile",
        "secondaryShading": "requested effective activeRate autoHalfActive extraSampleQuotaEnabled bouncePenalty "
        "overBudgetFrames underBudgetFrames",
        "denoiser": "preset backend activeBackend enabled temporalStability historyValid jitterMode jitterStrength "
        "spatialIterations atrousPasses dlss nrd",
        "mcp": "running pendingCommands",
    },
    "diagnostics": {
        "": "scene project mcp lastCapture",
        "server": "running endpoint lastError activeSessions activeRequests pendingCommands recentRequests",
    },
    "materials/0": {
        "": "index name baseColor emissive roughness metallic occlusionStrength normalStrength alphaCutoff alphaMasked "
        "packedORM meshCount triangleCount hasEmissive hasAlpha textures"
    },
    "scene/summary": {
        "": "scenePath environmentPath meshes materials textures vertices indices submittedIndices triangles lights "
        "emissiveTriangleLights proceduralAreaLights metersPerUnit",
        "bounds": "min max",
    },
}


@pytest.mark.parametrize("name", KEYS)
def test_documents_have_the_contracts_keys_and_no_null(engine, name):
    assert ":null" not in engine.snapshot.text(name)
    for path, keys in KEYS[name].items():
        part = engine.snapshot.document(name)
        for key in filter(None, path.split(".")):
            part = part[key]
        assert set(keys.split()) - set(part) == set(), path


def test_an_action_reports_what_took_effect_and_validation_reports_the_same(engine):
    params = {"index": 0, "roughness": 7}
    before = engine.snapshot.workspace
    checked = call(engine, "validate_action", method="set_material", params=params).data
    assert engine.snapshot.workspace is before
    done = call(engine, "set_material", **params).data
    assert (checked["validateOnly"], done["validateOnly"], done["action"]) == (True, False, "set_material")
    assert checked["applied"] == done["applied"]
    assert done["applied"]["roughness"] == 1
    assert "clamped" in done["diagnostics"]
    assert done["stats"]["materials"] == len(before.look.materials)
    assert call(engine, "get_state").data["projectDirty"]


def test_a_denoiser_that_cannot_run_is_never_reported_as_running(engine):
    reply = call(engine, "set_denoise", backend="optix")
    assert "internal denoiser runs" in reply.message
    assert (reply.data["stats"]["denoiser"]["backend"], reply.data["stats"]["denoiser"]["activeBackend"]) == (
        "optix",
        "internal",
    )


@pytest.mark.parametrize("content", [None, b"", b'{"asset": {"vers', b"\x89PNG\r\n\x1a\n"])
def test_a_bad_file_is_named_and_the_loaded_scene_stays(engine, tmp_path, content):
    write_quad(tmp_path / "good.gltf")
    call(engine, "set_scene", scenePath=str(tmp_path / "good.gltf"))
    before, bad = engine.snapshot.workspace, tmp_path / "bad.gltf"
    if content is not None:
        bad.write_bytes(content)
    reply = engine.submit("set_scene", {"scenePath": str(bad)}).result(60)
    assert (reply.ok, reply.data["action"], engine.snapshot.workspace) == (False, "set_scene", before)
    assert "bad.gltf" in reply.message
    report = call(engine, "get_diagnostics").data["scene"]
    assert "bad.gltf" in report
    assert "good.gltf is in use" in report


def test_a_batch_with_a_bad_entry_applies_nothing(engine):
    entries = [TURN, {"method": "set_material", "params": {"index": 99}}]
    data = engine.submit("run_actions", {"actions": entries, "stopOnError": False}).result(60).data
    assert (data["ok"], data["failedIndex"], data["method"], data["appliedCount"]) == (False, 1, "set_material", 0)
    assert not engine.snapshot.dirty


@pytest.mark.parametrize("stop", [True, False])
def test_a_batch_whose_save_fails_while_running(engine, tmp_path, monkeypatch, stop):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    save = {"method": "save_project_as", "params": {"path": str(tmp_path / "look.lookdevpt.json")}}
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        data = engine.submit("run_actions", {"actions": [TURN, save], "stopOnError": stop}).result(60).data
    assert (data["ok"], data["failedIndex"], data["appliedCount"]) == (False, 1, 0 if stop else 1)
    assert (engine.snapshot.look.camera.yaw == 1, engine.snapshot.project_path) == (not stop, "")
    assert "no space left" in call(engine, "get_diagnostics").data["project"]


def test_commands_carry_their_own_keys(engine):
    assert "stats" in call(engine, "reset_accumulation").data
    assert "camera" in call(engine, "reset_camera_view").data["state"]
    assert call(engine, "fit_camera_to_scene", padding=2).data["padding"] == 2
    assert call(engine, "run_actions", actions=[TURN, TURN]).data["appliedCount"] == 2
