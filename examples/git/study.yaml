format: 1
name: Questions about a git repository
seed: 1
trials: 100

topologies: [single, supervisor]
verdict: {baseline: single, minimum_gain: 2%}

server:
  # Given plain `repo`, this server would fall back on any repository that encloses it.
  command: [mcp-server-git, --repository, repo/.git]
  tools: [git_log, git_show, git_status, git_diff_unstaged]

tasks:
  - id: latest-timeout
    goal: What timeout did the platform team last commit?
    steps:
      - id: log
        tool: git_log
        arguments: {repo_path: repo}
      - id: commit
        tool: git_show
        arguments:
          repo_path: repo
          revision: {$from: "find_all(log, 'Commit: (\\w+)\\nAuthor: platform')[0]"}
    answer: find_all(commit, '^[+]timeout = (\d+)')[0]
    expect: {answer: "45"}

  - id: recent-files
    goal: Which file did each of the last three commits change?
    steps:
      - id: log
        tool: git_log
        arguments: {repo_path: repo, max_count: 3}
      - id: commits
        tool: git_show
        for_each: find_all(log, '^Commit. (\w+)')
        arguments: {repo_path: repo, revision: {$from: item}}
    answer: commits[].find_all(@, '^[+]{3} b/(.+)')[]
    expect: {answer: [database.ini, server.ini, database.ini]}
