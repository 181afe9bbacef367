from molecule.insecure_registry.tests.support import IMAGE


def test_the_role_applied_all_of_the_wanted_state(fleet_node):
    assert fleet_node.pull(IMAGE).ok
    assert "max_container_log_line_size = 4321" in fleet_node.run("containerd config dump").stdout
