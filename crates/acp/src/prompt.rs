//! The editor's prompt, as an agent's input.

use crate::errors::invalid;
use crate::markdown::fenced;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use agent_client_protocol::{Error, Result};
use minidsh_message::{Block, media};

pub(crate) fn to_blocks(prompt: Vec<ContentBlock>) -> Result<Vec<Block>> {
    prompt.into_iter().map(to_block).collect()
}

fn to_block(content: ContentBlock) -> Result<Block> {
    match content {
        ContentBlock::Text(text) => Ok(Block::text(text.text)),
        ContentBlock::Image(image) => Ok(Block::image(image.mime_type, image.data)),
        ContentBlock::ResourceLink(link) => {
            Ok(Block::text(format!("[{}]({})", link.name, link.uri)))
        }
        ContentBlock::Resource(embedded) => embedded_file(embedded.resource),
        _ => Err(unsupported("audio")),
    }
}

fn embedded_file(resource: Resource) -> Result<Block> {
    match resource {
        Resource::TextResourceContents(file) => {
            // Blocks of text are joined with nothing between them, so this brings its own gaps.
            Ok(Block::text(format!("\n\n{}\n{}\n\n", file.uri, fenced(&file.text))))
        }
        Resource::BlobResourceContents(file) => match file.mime_type {
            Some(media_type) if media_type.starts_with("image/") => {
                Ok(Block::image(media_type, file.blob))
            }
            Some(media_type) if media_type == media::PDF => {
                let name = file.uri.rsplit('/').next().unwrap_or_default();
                Ok(Block::pdf(name, file.blob))
            }
            _ => Err(unsupported(&file.uri)),
        },
        _ => Err(unsupported("this kind of resource")),
    }
}

fn unsupported(what: &str) -> Error {
    invalid(format!("{what} cannot be sent to the model; attach text, an image or a PDF"))
}
