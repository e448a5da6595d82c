// Calls to Wormcast's API from a signed-in page. A failure is an Error fit to show, with the
// answer's `status`, which is 0 where none came.

const csrfToken = document.querySelector('meta[name="csrf-token"]').content;

// XMLHttpRequest, since fetch cannot report the progress of an upload.
export function call(method, url, body, onProgress, timeout = 0) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRF-Token", csrfToken);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    const fail = (message) => reject(Object.assign(new Error(message), { status: request.status }));
    request.timeout = timeout;
    request.onerror = request.ontimeout = () => fail("The server could not be reached. Try again");
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else if (request.status === 401) fail("You are signed out. Sign in from another tab, then reload");
      else fail(request.response?.detail ?? `The server answered ${request.status}`);
    };
    if (body === undefined || body instanceof FormData) return request.send(body);
    request.setRequestHeader("Content-Type", "application/json");
    request.send(JSON.stringify(body));
  });
}

export function fileBody(file, name = file.name) {
  const body = new FormData();
  body.append("file", file, name);
  return body;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
