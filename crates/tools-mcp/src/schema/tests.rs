use super::for_providers;
use serde_json::{Value, json};

/// The schema of a tool whose one argument, `x`, has the schema `argument`.
fn with_argument(argument: Value) -> Value {
    json!({"type": "object", "properties": {"x": argument}})
}

#[test]
fn the_top_becomes_a_plain_object() {
    let mended = for_providers(json!({"$schema": "draft-07"}));
    assert_eq!(mended, Ok(json!({"type": "object", "properties": {}})));
}

#[test]
fn an_array_gets_items_wherever_it_is() {
    let places: [fn(Value) -> Value; 6] = [
        |array| array,
        |array| json!({"anyOf": [array]}),
        |array| json!({"items": array}),
        |array| json!({"prefixItems": [array]}),
        |array| json!({"additionalProperties": array}),
        |array| json!({"$defs": {"list": array}}),
    ];
    for place in places {
        for types in [json!("array"), json!(["null", "array"])] {
            let given = with_argument(place(json!({"type": types})));
            let expected = with_argument(place(json!({"type": types, "items": {}})));
            assert_eq!(for_providers(given), Ok(expected));
        }
    }
}

#[test]
fn a_sound_schema_is_left_as_it_is() {
    let arguments = [
        json!(true),
        json!({"$ref": "#/properties"}),
        json!({"type": ["string", "null"]}),
        json!({"type": "array", "items": {"type": "integer"}}),
        json!({"properties": {"type": {}}, "required": ["type"]}),
        json!({"default": {"type": "a value, and no schema"}}),
    ];
    for argument in arguments {
        let schema = with_argument(argument);
        assert_eq!(for_providers(schema.clone()), Ok(schema));
    }
}

#[test]
fn what_cannot_be_mended_is_refused_with_a_reason() {
    let cases = [
        (json!([]), "its schema is not an object"),
        (json!({"oneOf": []}), "providers refuse a schema with `oneOf` at its top"),
        (json!({"type": "string"}), "its arguments are not an object"),
        (json!({"properties": []}), "its schema has an invalid `properties`"),
        (json!({"required": true}), "its schema has an invalid `required`"),
        (with_argument(json!("string")), "a part of its schema is not a schema"),
        (with_argument(json!({"type": "text"})), "its schema has an invalid `type`"),
        (with_argument(json!({"type": ["null", "text"]})), "its schema has an invalid `type`"),
        (with_argument(json!({"$ref": "#/$defs/gone"})), "its schema has an invalid `$ref`"),
        (with_argument(json!({"$ref": "other.json"})), "its schema has an invalid `$ref`"),
    ];
    for (schema, reason) in cases {
        assert_eq!(for_providers(schema.clone()), Err(reason.to_owned()), "{schema}");
    }
}

#[test]
fn a_schema_may_nest_32_levels_deep() {
    let mut schema = json!({});
    for _ in 0..32 {
        schema = with_argument(schema);
    }
    assert_eq!(for_providers(schema.clone()).err(), None);

    let error = for_providers(with_argument(schema)).unwrap_err();
    assert_eq!(error, "its schema nests deeper than 32 levels");
}
