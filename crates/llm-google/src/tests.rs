//! The adapter over real HTTP, against a stand-in on loopback.

mod conformance;
mod exchanges;
mod rules;

use crate::{Endpoint, Google};
use minidsh_test_support::provider::Protocol;
use minidsh_test_support::streams;

const GOOGLE: Protocol<Google> = Protocol {
    name: "google",
    adapter: |url| Google::new(Endpoint::new(url).unwrap()),
    stream: streams::google,
    end_mark: "finishReason",
    check_body: rules::check,
};
