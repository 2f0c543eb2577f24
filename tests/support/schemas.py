"""Short ways to write a JSON Schema."""

STRING, INTEGER, NUMBER, NULL = ({"type": kind} for kind in ("string", "integer", "number", "null"))
DATE, DATE_TIME = ({"type": "string", "format": kind} for kind in ("date", "date-time"))


def obj(**properties):
    return {"type": "object", "properties": properties}


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}
