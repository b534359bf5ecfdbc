"""Amazon MSK's IAM login: OAUTHBEARER with a token from AWS's own signer."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence

from .._errors import InputError, MissingLibraryError
from .._options.sources import OptionSources
from .bearer import Bearer, Token, TokenOutage

_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-[0-9]+"
_ADVICE = "Check aws_region, and that the identity's IAM policy allows kafka-cluster:Connect on this cluster"


def resolve_aws(given: OptionSources, hosts: Sequence[str], timeout: float) -> Bearer:
    region = _region(given, hosts)
    profile, role = given.text("aws_profile"), given.text("aws_role_arn")
    session = given.text("aws_role_session") or "failsafe.kafka"
    if profile and role:
        raise InputError(
            f"{given.origin('aws_role_arn')} cannot be honoured with a profile. Put role_arn in the profile"
        )
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as signer
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise MissingLibraryError("aws-msk-iam-sasl-signer-python", "for MSK IAM") from None

    def fetch() -> Token:
        try:
            if profile:
                token, expiry_ms = signer.generate_auth_token_from_profile(region, profile)
            elif role:
                token, expiry_ms = signer.generate_auth_token_from_role_arn(region, role, session)
            else:
                token, expiry_ms = signer.generate_auth_token(region)
        except (BotoCoreError, ClientError, ValueError) as error:
            raise TokenOutage(f"No AWS credentials for MSK IAM: {error}") from None
        except AttributeError:
            # The signer does not check that its search found anything.
            raise TokenOutage(
                "No AWS credentials for MSK IAM were found. Set aws_profile, or AWS's variables"
            ) from None
        return Token(token, expiry_ms / 1000 - time.time())

    who = f"the AWS profile {profile}" if profile else f"the AWS role {role}" if role else "the default AWS identity"
    login = Bearer(fetch, who, _ADVICE, timeout, {})
    login.is_iam = True
    return login


def _region(given: OptionSources, hosts: Sequence[str]) -> str:
    named = (re.search(rf"\.({_REGION})\.(?:amazonaws\.com|api\.aws|on\.aws)", host.lower()) for host in hosts)
    region = given.text("aws_region") or next((found[1] for found in named if found), None)
    if region is None:
        raise InputError("AWS_MSK_IAM needs aws_region, since the brokers' host names do not tell it")
    if not re.fullmatch(_REGION, region):
        raise InputError(f"{given.origin('aws_region')} must be a region like eu-west-1; got {region!r}")
    return region
