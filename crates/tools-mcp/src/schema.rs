//! Makes a server's JSON Schema one that model providers take.
//!
//! A provider refuses a whole request for one schema that it dislikes. So what can be mended without
//! changing its meaning is mended, and a tool with any other fault is left out.

use serde_json::{Value, json};

const MAX_DEPTH: usize = 32;
const REFUSED_AT_TOP: [&str; 5] = ["anyOf", "oneOf", "allOf", "not", "enum"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// The schema of a tool's arguments as it is sent to providers, or why it cannot be.
pub(crate) fn for_providers(mut schema: Value) -> Result<Value, String> {
    let keywords = schema.as_object_mut().ok_or("its schema is not an object")?;
    for keyword in REFUSED_AT_TOP {
        if keywords.contains_key(keyword) {
            return Err(format!("providers refuse a schema with `{keyword}` at its top"));
        }
    }
    let top_type = keywords.entry("type").or_insert(json!("object"));
    if top_type != "object" {
        return Err("its arguments are not an object".into());
    }
    keywords.entry("properties").or_insert(json!({}));
    keywords.shift_remove("$schema");

    // References are looked up in a copy, since the schema itself is being changed.
    let root = schema.clone();
    mend(&mut schema, &root, 0)?;
    Ok(schema)
}

/// Mends and checks a schema that lies `depth` levels inside `root`, and all the schemas in it.
fn mend(schema: &mut Value, root: &Value, depth: usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err(format!("its schema nests deeper than {MAX_DEPTH} levels"));
    }
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        // `true` and `false` are schemas too: of everything, and of nothing.
        Value::Bool(_) => return Ok(()),
        _ => return Err("a part of its schema is not a schema".into()),
    };
    // Some providers refuse an array without `items`. The empty schema allows any item.
    if keywords.get("type").is_some_and(allows_arrays) {
        keywords.entry("items").or_insert(json!({}));
    }
    for (keyword, value) in keywords {
        if !is_valid(keyword, value, root) {
            return Err(format!("its schema has an invalid `{keyword}`"));
        }
        for inner in subschemas(keyword, value) {
            mend(inner, root, depth + 1)?;
        }
    }
    Ok(())
}

fn allows_arrays(types: &Value) -> bool {
    match types {
        Value::Array(names) => names.iter().any(|name| name == "array"),
        name => name == "array",
    }
}

/// Whether `value` is of the form that `keyword` needs. Only keywords that providers check are checked.
fn is_valid(keyword: &str, value: &Value, root: &Value) -> bool {
    match keyword {
        "$ref" => value.as_str().is_some_and(|reference| resolves(reference, root)),
        "type" => match value {
            Value::Array(names) => names.iter().all(is_type_name),
            name => is_type_name(name),
        },
        "required" => value.is_array(),
        "properties" => value.is_object(),
        _ => true,
    }
}

fn is_type_name(name: &Value) -> bool {
    name.as_str().is_some_and(|name| TYPES.contains(&name))
}

/// Whether `reference` points to a place in `root`. Providers fetch no other document.
fn resolves(reference: &str, root: &Value) -> bool {
    let Some(pointer) = reference.strip_prefix('#') else { return false };
    root.pointer(pointer).is_some()
}

/// The schemas that `keyword` holds in `value`.
fn subschemas<'a>(keyword: &str, value: &'a mut Value) -> Vec<&'a mut Value> {
    match (keyword, value) {
        ("properties" | "$defs" | "definitions", Value::Object(by_name)) => {
            by_name.values_mut().collect()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
            list.iter_mut().collect()
        }
        ("items" | "additionalProperties" | "not", single) => vec![single],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
