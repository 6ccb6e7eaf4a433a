"""IAM Credentials, as far as gcloud needs it to act as a service account."""

from datetime import UTC, datetime, timedelta

from fakecloud.clock import utc
from fakecloud.errors import Json
from fakecloud.web.routes import Call, route


@route(
    "iamcredentials.projects.serviceAccounts.generateAccessToken",
    "POST",
    "/v1/projects/-/serviceAccounts/{name}:generateAccessToken",
)
def generate_access_token(call: Call) -> Json:
    expiry = max(call.world.clock.now(), datetime.now(UTC)) + timedelta(hours=1)  # gcloud goes by the real clock
    return {"accessToken": f"token-of-{call.name}", "expireTime": utc(expiry)}
