import re
from html.parser import HTMLParser

from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.html import render


def node(how="http", **fields):
    return {
        "runtime": "containerd",
        "status": "ok",
        "proof": "none",
        "registries": {"registry.test": how},
        **fields,
    }


def finding(code="dns", severity="error", evidence=""):
    return {
        "code": code,
        "severity": severity,
        "message": f"About {code}.",
        "fix": "",
        "evidence": evidence,
    }


def section(page, name):
    return re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]


def words(markup):
    return " ".join(re.sub(r"<[^>]*>", " ", markup).split())


def minorities(page):
    return [words(row) for row in re.findall(r'<tr class="minority">(.*?)</tr>', page, re.DOTALL)]


def test_node_text_stays_text_and_nothing_is_loaded():
    text = "\"'><script>alert(1)</script><img src=x onerror=y>{{ 6 * 7 }}"
    hostile = dict.fromkeys(("runtime", "version", "status", "proof", "pause_image"), text)
    hostile |= {"registries": {text: text}, "files": [text], "actions": [text]}
    hostile["findings"] = [
        {**dict.fromkeys(("code", "message", "evidence", "fix"), text), "severity": "error"}
    ]
    tags, attributes, data = set(), [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: (tags.add(tag), attributes.extend(pairs))
    parser.handle_data = data.append
    parser.feed(
        render(
            {
                "change": text,
                "playbook": text,
                "nodes": {text: hostile, "b": node(pause_image="pause")},
            }
        )
    )
    assert text in data
    assert not tags & {"script", "img", "link"}
    assert not {name for name, _ in attributes} & {"src", "onerror"}
    assert all(value.startswith("#") for name, value in attributes if name == "href")


def test_drift_marks_the_minority_and_leaves_out_nodes_never_read():
    nodes = {
        "a": node(pause_image="pause:3.9"),
        "b": node(pause_image="pause:3.9"),
        "c": node("https", pause_image="pause:3.6"),
        "d": node(registries={}),
        "e": {"runtime": None, "status": "unreachable", "registries": {}},
    }
    assert minorities(render({"nodes": nodes})) == [
        "https minority 1 c",
        "not configured minority 1 d",
        "pause:3.6 minority 1 c",
    ]


def test_a_tie_is_drift_with_no_minority_and_agreement_is_no_drift():
    tie = render({"nodes": {"a": node(), "b": node("https")}})
    assert "registry.test http 1 a https 1 b" in words(section(tie, "drift"))
    assert minorities(tie) == []
    assert "agree" in section(render({"nodes": {"a": node(), "b": node()}}), "drift")


def test_causes_come_gravest_first_with_equal_evidence_folded():
    nodes = {
        f"n{number}": node(findings=[finding("drift", "note"), finding(evidence="same")])
        for number in (10, 9)
    }
    nodes["n11"] = node(findings=[finding(evidence="other")])
    shown = words(section(render({"nodes": nodes}), "causes"))
    assert (
        "Error on 3 nodes &middot; dns About dns. n9 n10 n11 "
        "Evidence n9 n10 same n11 other Note on 2" in shown
    )


def test_given_causes_supply_the_command():
    cause = {**finding(), "fix": "ansible-playbook x.yml --limit a", "nodes": ["a"]}
    page = render({"nodes": {"a": node(findings=[finding(evidence="seen")])}, "causes": [cause]})
    assert "ansible-playbook x.yml --limit a a Evidence a seen" in words(section(page, "causes"))


def test_a_large_fleet_lists_every_node_with_trouble_first():
    nodes = {f"n{number}_eu1": node() for number in range(499)} | {"z": node(status="failed")}
    page = render({"nodes": nodes, "check_mode": True})
    assert "check mode: nothing was changed 1 failed 499 ok" in words(page)
    assert re.findall(r'<tr id="node-(\w+)"', page) == ["z", *list(nodes)[:-1]]


def test_only_the_keys_of_format_1_are_needed():
    bare = {"runtime": None, "status": "skipped", "proof": "none", "findings": []}
    page = render({"format": 1, "change": None, "nodes": {"a": bare}})
    assert "None" not in page
    assert "1 skipped" in words(page)
    assert "0 nodes" in render({"format": 1, "nodes": {}})


def test_a_diagnosis_does_not_show_a_faulty_node_as_ok():
    page = words(
        render({"playbook": "diagnose", "nodes": {"a": node(findings=[finding()]), "b": node()}})
    )
    assert "1 with errors 1 no fault found" in page
