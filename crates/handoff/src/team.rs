//! The plugin: it makes each request that of the member who has the conversation.

use crate::Member;
use crate::active::Handovers;
use crate::tool::{self, HandOff};
use minidsh_agent_api::{AgentError, BeforeRequest};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_session_api::llm_api::Header;
use minidsh_session_api::{Session, SessionContext, SessionError};
use minidsh_tools_api::{Tool, ToolsContext};
use std::sync::Arc;

/// Members that hand one conversation to each other. Mount it as a plugin.
#[derive(Debug, Clone)]
pub struct Team {
    /// Never empty.
    members: Vec<Member>,
}

impl Team {
    /// A team in which `first` has each new conversation.
    pub fn new(first: Member) -> Self {
        Team { members: vec![first] }
    }

    /// Adds a member, in place of any other of its name.
    #[must_use]
    pub fn with(mut self, member: Member) -> Self {
        match self.members.iter_mut().find(|other| other.name == member.name) {
            Some(namesake) => *namesake = member,
            None => self.members.push(member),
        }
        self
    }

    /// The member who has the conversation of `session`. If the log names one that has left the
    /// team, that is the first.
    ///
    /// # Errors
    ///
    /// If the log cannot be read.
    pub async fn active(&self, session: &dyn Session) -> Result<&Member, SessionError> {
        let name = session.project(Handovers::latest).await?;
        Ok(name.and_then(|name| self.member(&name)).unwrap_or(&self.members[0]))
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    async fn shape(&self, ctx: &Context, mut header: Header) -> Result<Header, AgentError> {
        let session = ctx.session()?;
        let is_a_members = |name: &str| self.members.iter().any(|member| member.has_tool(name));
        header.tools.retain(|spec| spec.name != tool::NAME);
        let is_subagent = session.state().is_subagent();
        if is_subagent {
            header.tools.retain(|spec| !is_a_members(&spec.name));
            return Ok(header);
        }

        let active = self.active(&*session).await?;
        header.tools.retain(|spec| active.has_tool(&spec.name) || !is_a_members(&spec.name));
        let others: Vec<&Member> =
            self.members.iter().filter(|one| one.name != active.name).collect();
        if !others.is_empty() {
            header.tools.push(Arc::new(tool::spec(&others)));
        }
        let parts = [header.system.as_str(), active.prompt.as_str()];
        header.system =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        if let Some(model) = &active.model {
            // The schema is the turn's, whoever answers.
            let output_schema = header.model.output_schema.take();
            header.model = model.clone();
            header.model.output_schema = output_schema;
        }
        Ok(header)
    }
}

impl Plugin for Team {
    fn mount(self, ctx: &Context) {
        for tool in self.members.iter().flat_map(|member| &member.tools) {
            ctx.add_named::<dyn Tool>(&tool.spec().name, tool.clone());
        }
        let team = Arc::new(self);
        ctx.add_tool(HandOff::new(team.clone()));
        ctx.around(BeforeRequest, move |header, next| {
            let team = team.clone();
            async move {
                let header = team.shape(next.context(), header).await?;
                next.run(header).await
            }
        });
    }
}
