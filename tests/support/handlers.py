"""Call the page's handlers over HTTP, as someone who skips the buttons would."""

import json
import secrets

import httpx


class Refused(Exception):
    pass


class Handlers:
    def __init__(self, url, headers=None):
        self._http = httpx.Client(base_url=url, headers=headers, timeout=180)
        self._config = self._http.get("/config").json()
        self._session = {"session_hash": secrets.token_hex(6)}
        self._key = secrets.token_hex(6)

    def call(self, name, values=None):
        """Inputs are given by label; the rest keep their first values. Returns every update."""
        self.start(name, values)
        outputs = []
        for message in self.messages():
            outputs += [message["output"]] if "output" in message else []
            if message.get("msg") == "process_completed":
                if not message["success"]:
                    raise Refused(message["output"]["error"])
                return json.dumps(outputs, ensure_ascii=False)
        raise Refused("the stream ended")

    def start(self, name, values=None):
        """Returns the event's id. Its frames come whole, not as differences."""
        (event,) = [one for one in self._config["dependencies"] if one["api_name"] == name]
        components = {component["id"]: component for component in self._config["components"]}
        data = [self._value(components[place], values or {}) for place in event["inputs"]]
        body = {"data": data, "fn_index": event["id"], "simple_format": True, **self._session}
        sent = self._http.post("/gradio_api/queue/join", json=body)
        return sent.raise_for_status().json()["event_id"]

    def stream(self):
        return self._http.stream("GET", "/gradio_api/queue/data", params=self._session)

    def messages(self):
        with self.stream() as stream:
            for line in stream.iter_lines():
                yield json.loads(line.removeprefix("data:") or "{}")

    def upload(self, name, content):
        """The value that a file input takes once the browser has sent its file."""
        sent = self._http.post("/gradio_api/upload", files={"files": (name, content)})
        return {"path": sent.raise_for_status().json()[0], "meta": {"_type": "gradio.FileData"}}

    def _value(self, component, values):
        props = component["props"]
        if component["type"] == "browserstate":
            return self._key if props["storage_key"] == "polymath-visitor" else {}
        if component["type"] == "file":
            return values.get("file")
        return values.get(props.get("label"), props.get("value"))
