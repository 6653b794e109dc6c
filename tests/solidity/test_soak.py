from benchmarks.soak import soak


def test_eight_clients_random_calls_break_nothing_and_lose_no_edit():
    findings = soak(320, profile="reference_still")
    assert findings.problems == []
    assert len(findings.answers) == 320
    assert sum(succeeded for _, succeeded, _ in findings.answers) > 240
    assert "dropped connection" in findings.events
