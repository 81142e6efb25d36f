//! One agent of a team.

use minidsh_session_api::llm_api::ModelConfig;
use minidsh_tools_api::Tool;
use std::fmt;
use std::sync::Arc;

/// One agent of a [`Team`](crate::Team).
#[derive(Clone)]
pub struct Member {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) prompt: String,
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    pub(crate) model: Option<ModelConfig>,
}

impl Member {
    /// The other members see its `name`, and by its `description` choose when to hand over to it.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Member {
            name: name.into(),
            description: description.into(),
            prompt: String::new(),
            tools: Vec::new(),
            model: None,
        }
    }

    /// Sets what follows the agent's system prompt while this member has the conversation.
    #[must_use]
    pub fn with_prompt(self, prompt: impl Into<String>) -> Self {
        Member { prompt: prompt.into(), ..self }
    }

    /// Adds a tool that is offered only while this member has the conversation. Members may share
    /// one, but a name stands for one tool in the whole agent.
    #[must_use]
    pub fn with_tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Has it use another model than the session's. The agent must have that provider's adapter.
    #[must_use]
    pub fn with_model(self, model: ModelConfig) -> Self {
        Member { model: Some(model), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.spec().name == name)
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Member").field(&self.name).finish()
    }
}
