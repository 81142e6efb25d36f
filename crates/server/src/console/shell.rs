//! The console's page, before its script has fetched anything.

use crate::error::ApiError;
use crate::server::Access;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use minidsh_report::embed;

const STYLE: &str = include_str!("console.css");
const SCRIPT: &str = include_str!("console.js");

const STATUSES: [&str; 5] = ["running", "suspended", "done", "stopped", "failed"];

/// A browser that follows a link sends no token. It gets its 401, with this page as the body, and
/// the page then signs in.
pub(super) async fn page(access: Result<Access, ApiError>) -> Response {
    let (head, _) = access.map(drop).into_response().into_parts();
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; \
         connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src {} {}",
        embed::script_source(embed::SCRIPT),
        embed::script_source(SCRIPT),
    );
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, &policy),
        (REFERRER_POLICY, "no-referrer"),
    ];
    let page = Response::from_parts(head, document().into_string());
    (headers, page).into_response()
}

fn document() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "minidsh" }
                style { (PreEscaped(embed::STYLE)) (PreEscaped(STYLE)) }
            }
            body {
                div.bar role="navigation" {
                    b { "minidsh" }
                    a #to-inbox href="?" { "Inbox" }
                    a #to-sessions href="?view=sessions" { "Sessions" }
                    span #link role="status" {}
                    button #sign-out hidden { "Sign out" }
                }
                noscript { p { "The console needs JavaScript." } }
                (sign_in())
                (search())
                div #view {}
                div #draft .text dir="auto" {}
                div #waiting {}
                (composer())
                (PreEscaped(embed::dialog()))
                script { (PreEscaped(embed::SCRIPT)) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    }
}

fn sign_in() -> Markup {
    html! {
        form #sign-in .card hidden {
            h1 { "Sign in" }
            p.dim { "Give the token that the server printed, or that of MINIDSH_TOKEN." }
            div.row {
                input #token type="password" aria-label="Token" autocomplete="current-password" required;
                button.main { "Sign in" }
            }
            p.problem role="alert" {}
        }
    }
}

fn search() -> Markup {
    html! {
        form #search .row role="search" hidden {
            input type="hidden" name="view" value="sessions";
            input type="search" name="search" aria-label="Search" placeholder="Id or prompt";
            select name="status" aria-label="Status" {
                option value="" { "any status" }
                @for status in STATUSES { option { (status) } }
            }
            button { "Search" }
        }
    }
}

fn composer() -> Markup {
    html! {
        form #composer hidden {
            div.row {
                textarea name="content" rows="2" aria-label="Message" {}
                button.main value="inputs" { "Send" }
                button #steer value="steering" hidden { "Steer" }
                button #cancel value="cancel" hidden { "Cancel" }
                button #resume value="resume" hidden { "Resume" }
            }
            p.problem role="alert" {}
        }
    }
}
