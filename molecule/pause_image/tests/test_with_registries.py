from lab import Spec, crio, registry

PAUSE = "harbor.test/k8s/pause:3.10"


def test_the_registries_module_sets_the_pause_image_in_the_same_transaction(lab, start):
    nodes = start({"containerd17": Spec("containerd-1.7"), "crio_stand_in": crio.spec()})
    containerd = nodes["containerd17"]
    containerd.load_image(PAUSE)
    harbor = {
        "name": "harbor.test",
        "ca": registry.CA,
        "username": "alice",
        "password": registry.USERS["alice"],
    }
    harbor["image"] = "harbor.test/app:1"
    task = {
        "nodemend.k8s.registries": {"registries": [harbor], "pause_image": PAUSE, "change": "both"}
    }

    results = lab.tasks(nodes, [task, task])

    for first, second in results.values():
        assert (first["status"], len(first["actions"]), first["proof"]) == ("changed", 1, "pulled")
        assert (second["status"], second["pause_image"]) == ("ok", PAUSE)
    assert (
        "io.cri-containerd.pinned=pinned"
        in containerd.run(f"ctr -n k8s.io images ls name=={PAUSE}").stdout
    )
    nodes["crio_stand_in"].remove_image(PAUSE)
    assert crio.start_sandbox(nodes["crio_stand_in"]).ok
    assert PAUSE in nodes["crio_stand_in"].images()

    undone = lab.module(containerd, "nodemend.k8s.rollback", {"change": "both"})["containerd17"]

    assert undone["status"] == "changed"
    assert "the node lacks registry.k8s.io/pause:3.8" in str(undone["findings"])
