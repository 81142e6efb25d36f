//! Asking a store for some of its sessions, a page at a time.

use crate::summary::title_of;
use crate::{SessionError, SessionId, SessionStatus, Summary};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt;
use std::str::FromStr;

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

/// Which sessions to list. They come newest first, and subagents' are left out.
///
/// ```
/// use minidsh_session_api::{SessionQuery, SessionStatus};
///
/// let inbox = SessionQuery::new().with_owner("north").with_status(SessionStatus::Suspended);
/// assert_eq!(inbox.page_size(), 100);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionQuery {
    /// Only those with this status.
    pub status: Option<SessionStatus>,
    /// Only those of this owner.
    pub owner: Option<String>,
    /// Only those last updated at this time or later, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only those last updated before this time.
    pub before: Option<u64>,
    /// Only those whose id or title holds this text, which is in lower case.
    pub search: Option<String>,
    /// Only those that wait for a deadline.
    pub has_deadline: bool,
    /// Only those after this place in the list.
    pub after: Option<Cursor>,
    page_size: Option<usize>,
}

impl SessionQuery {
    /// The first page of all sessions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`status`](Self::status).
    #[must_use]
    pub fn with_status(self, status: SessionStatus) -> Self {
        SessionQuery { status: Some(status), ..self }
    }

    /// Sets [`owner`](Self::owner).
    #[must_use]
    pub fn with_owner(self, owner: impl Into<String>) -> Self {
        SessionQuery { owner: Some(owner.into()), ..self }
    }

    /// Sets [`since`](Self::since).
    #[must_use]
    pub fn updated_since(self, time: u64) -> Self {
        SessionQuery { since: Some(time), ..self }
    }

    /// Sets [`before`](Self::before).
    #[must_use]
    pub fn updated_before(self, time: u64) -> Self {
        SessionQuery { before: Some(time), ..self }
    }

    /// Sets [`search`](Self::search). Letter case does not matter.
    #[must_use]
    pub fn containing(self, text: &str) -> Self {
        SessionQuery { search: Some(title_of(text).to_lowercase()), ..self }
    }

    /// Sets [`has_deadline`](Self::has_deadline).
    #[must_use]
    pub fn having_deadline(self) -> Self {
        SessionQuery { has_deadline: true, ..self }
    }

    /// Asks for the page that follows the one whose [`next`](SessionPage::next) this is.
    #[must_use]
    pub fn continued_at(self, next: Cursor) -> Self {
        SessionQuery { after: Some(next), ..self }
    }

    /// Sets the most sessions on a page: from 1 to 1,000, and 100 by default.
    #[must_use]
    pub fn with_page_size(self, size: usize) -> Self {
        SessionQuery { page_size: Some(size.clamp(1, MAX_PAGE_SIZE)), ..self }
    }

    /// The most sessions on a page.
    pub fn page_size(&self) -> usize {
        self.page_size.unwrap_or(DEFAULT_PAGE_SIZE)
    }

    /// The page that it asks for, out of `candidates` in any order. This is for stores.
    pub fn page_of<'a>(&self, candidates: impl IntoIterator<Item = &'a Summary>) -> SessionPage {
        let mut found: Vec<&Summary> =
            candidates.into_iter().filter(|summary| self.matches(summary)).collect();
        let newest_first = |summary: &&'a Summary| Reverse((summary.updated, &summary.id));
        let has_more = found.len() > self.page_size();
        if has_more {
            // Only the page is sorted, since there may be a hundred thousand behind it.
            found.select_nth_unstable_by_key(self.page_size(), newest_first);
            found.truncate(self.page_size());
        }
        found.sort_by_key(newest_first);
        let next = match found.last() {
            Some(last) if has_more => Some(Cursor::at(last)),
            _ => None,
        };
        SessionPage { sessions: found.into_iter().cloned().collect(), next }
    }

    fn matches(&self, summary: &Summary) -> bool {
        !summary.is_subagent
            && self.status.is_none_or(|status| summary.status == status)
            && self.owner.as_ref().is_none_or(|owner| summary.owner.as_ref() == Some(owner))
            && self.since.is_none_or(|time| summary.updated >= time)
            && self.before.is_none_or(|time| summary.updated < time)
            && (!self.has_deadline || summary.deadline.is_some())
            && self.after.as_ref().is_none_or(|place| Cursor::at(summary) < *place)
            && self.search.as_ref().is_none_or(|text| summary.search_text().contains(text))
    }
}

/// One page of a list.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SessionPage {
    /// Newest first.
    pub sessions: Vec<Summary>,
    /// Where the next page begins, if there is one. A session that is updated meanwhile moves to
    /// the head of the list, and is on no later page.
    pub next: Option<Cursor>,
}

/// A place in a list. It prints and parses as a short text that is safe in a URL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub struct Cursor {
    /// When the session at this place was updated.
    pub updated: u64,
    /// Its name, which orders sessions of the same time.
    pub id: SessionId,
}

impl Cursor {
    fn at(summary: &Summary) -> Self {
        Cursor { updated: summary.updated, id: summary.id.clone() }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}~{}", self.updated, self.id)
    }
}

impl FromStr for Cursor {
    type Err = SessionError;

    fn from_str(text: &str) -> Result<Self, SessionError> {
        let parse = || {
            let (updated, id) = text.split_once('~')?;
            Some(Cursor { updated: updated.parse().ok()?, id: id.parse().ok()? })
        };
        parse().ok_or(SessionError::InvalidCursor)
    }
}

impl From<Cursor> for String {
    fn from(cursor: Cursor) -> String {
        cursor.to_string()
    }
}

impl TryFrom<String> for Cursor {
    type Error = SessionError;

    fn try_from(text: String) -> Result<Self, SessionError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(id: &str, updated: u64) -> Summary {
        Summary { updated, ..Summary::new(id.parse().unwrap()) }
    }

    fn ids(page: &SessionPage) -> Vec<&str> {
        page.sessions.iter().map(|summary| summary.id.as_str()).collect()
    }

    #[test]
    fn pages_go_from_new_to_old_and_part_sessions_of_one_time() {
        let all = vec![summary("a", 5), summary("b", 9), summary("c", 5), summary("d", 1)];
        let query = SessionQuery::new().with_page_size(2);

        let first = query.page_of(&all);
        assert_eq!(ids(&first), ["b", "c"]);
        let next = first.next.unwrap().to_string();
        let second = query.continued_at(next.parse().unwrap()).page_of(&all);
        assert_eq!(ids(&second), ["a", "d"]);
        assert_eq!(second.next, None);
    }

    #[test]
    fn a_span_of_time_includes_its_start_and_not_its_end() {
        let all = vec![summary("a", 1), summary("b", 2), summary("c", 3)];
        assert_eq!(
            ids(&SessionQuery::new().updated_since(2).updated_before(3).page_of(&all)),
            ["b"]
        );
    }

    #[test]
    fn a_search_finds_an_id_or_a_title_in_any_case() {
        let all =
            [Summary { title: "Mend the Café".into(), ..summary("a", 1) }, summary("Order-7", 2)];
        assert_eq!(ids(&SessionQuery::new().containing(" CAFÉ ").page_of(&all)), ["a"]);
        assert_eq!(ids(&SessionQuery::new().containing("order").page_of(&all)), ["Order-7"]);
    }

    #[test]
    fn other_text_is_no_cursor() {
        for text in ["", "5", "x~a", "5~../a"] {
            assert!(matches!(text.parse::<Cursor>(), Err(SessionError::InvalidCursor)), "{text}");
        }
    }
}
