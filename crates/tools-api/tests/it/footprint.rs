use minidsh_tools_api::Footprint;

fn reads(resource: &str) -> Footprint {
    Footprint::new().reads(resource)
}

fn writes(resource: &str) -> Footprint {
    Footprint::new().writes(resource)
}

#[test]
fn footprints_conflict_when_one_writes_what_the_other_touches() {
    for (case, one, other, conflict) in [
        ("two reads", reads("a"), reads("a"), false),
        ("a read and a write", reads("a"), writes("a"), true),
        ("two writes", writes("a"), writes("a"), true),
        ("different resources", writes("a"), writes("b"), false),
        ("a write below a read", reads("a"), writes("a/1"), true),
        ("a read below a write", writes("a"), reads("a/1"), true),
        ("a name that only begins alike", writes("a"), writes("ab"), false),
        ("the empty name", writes(""), reads("/a"), true),
        ("nothing", Footprint::new(), writes(""), false),
        ("one of several", reads("a").writes("b"), reads("c").reads("b"), true),
    ] {
        assert_eq!(one.conflicts_with(&other), conflict, "{case}");
        assert_eq!(other.conflicts_with(&one), conflict, "{case}, the other way round");
    }
}
