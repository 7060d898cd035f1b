"""One colour a bucket, everywhere. They are Okabe and Ito's, which colour-blind readers can tell apart."""

BUCKET_COLOURS = ("#D55E00", "#009E73", "#0072B2", "#CC79A7", "#E69F00", "#56B4E9")


def bucket_colour(bucket: int) -> str:
    return BUCKET_COLOURS[(bucket - 1) % len(BUCKET_COLOURS)]


def bucket_name(bucket: int, buckets: int) -> str:
    if buckets > 1 and bucket in (1, buckets):
        return f"{bucket}: {'most' if bucket == 1 else 'least'} important"
    return str(bucket)


def bucket_css() -> str:
    rule = '.sm [data-bucket="{}"] {{ --bucket: {}; }}\n'
    return "".join(rule.format(bucket, colour) for bucket, colour in enumerate(BUCKET_COLOURS, start=1))
