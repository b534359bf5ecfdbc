"""kafka_quota and kafka_quota_info. A `QuotaEntry` is what the task asks for, and `SetQuotas` the step to it."""
