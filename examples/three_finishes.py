"""python examples/three_finishes.py shaderball.glb studio.exr"""

from agent import Agent, action, run

FINISHES = {
    "Brushed brass": {"baseColor": [0.91, 0.66, 0.28, 1], "metallic": 1, "roughness": 0.3},
    "Red lacquer": {"baseColor": [0.4, 0.012, 0.01, 1], "metallic": 0, "roughness": 0.45, "clearcoat": 1},
    "Matte celadon": {"baseColor": [0.25, 0.42, 0.33, 1], "metallic": 0, "roughness": 0.75},
}
KEPT = "Red lacquer"


async def three_finishes(agent: Agent, scene: str, hdri: str) -> list[dict]:
    """Offer three finishes for a model's main material on one sheet, then keep one."""
    staging = [
        action("set_scene", scenePath=scene, environmentPath=hdri),
        action("set_lighting", intensity=0, backgroundBlur=0.5, shadowCatcher=True, emissiveTriangleLights=False),
        action("set_display_resolution", width=1080, height=1080),
        action("set_camera", fovDegrees=28),
        action("fit_camera_to_scene", yaw=-0.3, pitch=-0.3, padding=1),
    ]
    await agent.call("run_actions", actions=staging)
    first_look = await agent.capture("as loaded", samples=1)
    index = (await agent.call("probe", captureId=first_look))["frame"]["materials"][0]["index"]

    for name, finish in FINISHES.items():
        paint = action("set_material", index=index, resetToSource=True, clearTextures=["baseColor"], **finish)
        await agent.call("run_actions", actions=[paint, action("save_material_variant", index=index, variant=name)])
    tiles = await agent.sheet("finishes", variants=list(FINISHES))

    await agent.call("apply_material_variant", variant=KEPT)
    await agent.capture("kept")
    await agent.save("finishes")
    return tiles


if __name__ == "__main__":
    run(three_finishes)
