// Calls to Wormcast's API from a signed-in page. A failure is an Error fit to show.

const csrfToken = document.querySelector('meta[name="csrf-token"]').content;

// XMLHttpRequest, since fetch cannot report the progress of an upload.
export function call(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    request.setRequestHeader("X-CSRF-Token", csrfToken);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The server could not be reached. Try again"));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else if (request.status === 401) reject(new Error("You are signed out. Sign in from another tab, then reload"));
      else reject(new Error(request.response?.detail ?? `The server answered ${request.status}`));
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
