# Two tenants, one of them with everything.
tenants:
  acme:
    timezone: Europe/Paris
    queue: pooled
    limits:
      concurrency: 4
      rate: {count: 100, per: 1h}
    calendars:
      holidays:
        dates: [2030-12-25, 2031-01-01]
    jobs:
      digest:
        target: {type: python, job: report.send}
        data: {report_id: 1}
    triggers:
      weekly:
        job: report.send
        data: {report_id: 7, title: Café}
        schedule: {cron: 0 9 * * MON}
        calendar: holidays
      often:
        job: digest
        schedule: {every: 90m}
  globex:
    queue: pooled
