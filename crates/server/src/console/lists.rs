//! The inbox, and the table of sessions.

use super::{View, cards};
use crate::error::ApiError;
use crate::extract::Query;
use crate::server::Access;
use crate::sessions::Filter;
use futures_util::future::join_all;
use jiff::Timestamp;
use maud::{Markup, html};
use minidsh_host::session_api::Cursor;
use minidsh_host::{HostError, SessionStatus, Summary};

/// The inbox reads the log of each session that it shows.
const INBOX_PAGE_SIZE: usize = 25;

pub(super) async fn inbox(access: Access, Query(filter): Query<Filter>) -> Result<View, ApiError> {
    access.check_sees_internals()?;
    let query = filter.to_query()?.with_status(SessionStatus::Suspended);
    let page = access.host.list(query.with_page_size(INBOX_PAGE_SIZE)).await?;
    let awaited =
        join_all(page.sessions.iter().map(|summary| access.host.awaited(summary.id.as_str())))
            .await;

    Ok(View(html! {
        h1 { "Inbox" }
        @if page.sessions.is_empty() { p.dim.empty { "Nothing waits." } }
        @for (summary, awaited) in page.sessions.iter().zip(awaited) {
            @match awaited {
                Ok(all) => @for one in &all { (cards::card(summary, one, Some(link(summary)))) },
                // It was deleted meanwhile.
                Err(HostError::NotFound(_)) => {},
                Err(error) => p.card.failure { (link(summary)) ": " (error) },
            }
        }
        (next_page(page.next.as_ref()))
    }))
}

pub(super) async fn sessions(
    access: Access,
    Query(filter): Query<Filter>,
) -> Result<View, ApiError> {
    access.check_sees_internals()?;
    let page = access.host.list(filter.to_query()?).await?;
    Ok(View(html! {
        h1 { "Sessions" }
        @if page.sessions.is_empty() { p.dim.empty { "There is no such session." } }
        ul.sessions data-list {
            @for summary in &page.sessions { (row(summary)) }
        }
        (next_page(page.next.as_ref()))
    }))
}

fn row(summary: &Summary) -> Markup {
    html! {
        li {
            (link(summary))
            span class={ "pill " (summary.status) } { (summary.status) }
            span.dim.facts {
                code { (summary.id) }
                @if let Some(owner) = &summary.owner { span { (owner) } }
                span { (date(summary.updated)) }
                span { (summary.tokens) " tokens" }
                @if summary.cost > 0.0 { span { (format!("cost {:.4}", summary.cost)) } }
            }
        }
    }
}

fn link(summary: &Summary) -> Markup {
    let title = if summary.title.is_empty() { summary.id.as_str() } else { &summary.title };
    html! { a href={ "?session=" (summary.id) } dir="auto" { (title) } }
}

/// The script adds the place to the page's own address, which keeps the search.
fn next_page(next: Option<&Cursor>) -> Markup {
    html! {
        @if let Some(next) = next { p.empty { button data-after=(next) { "Older →" } } }
    }
}

pub(super) fn date(ms: u64) -> String {
    let time = Timestamp::from_millisecond(ms.try_into().unwrap_or(i64::MAX));
    time.map(|time| time.strftime("%F %R UTC").to_string()).unwrap_or_default()
}
