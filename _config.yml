title: When does a supervisor beat a single agent?
author: The mcp-lab authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [.venv, _build]

execute:
  execute_notebooks: "off"  # papermill runs them; the book's own cache would miss changes in the package

parse:
  myst_enable_extensions: [colon_fence, deflist]  # no dollarmath: prices are text, and MathJax needs a network

sphinx:
  extra_extensions: [mcp_lab.publish.extension]
  recursive_update: true
  config:
    include_patterns: ["book", "book/**", "notebooks", "notebooks/**"]
    language: en
    smartquotes: false  # it would turn --seed into a dash
    myst_heading_anchors: 3
    suppress_warnings: [myst.domains, misc.highlighting_failure]  # listings show malformed JSON on purpose
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []  # or the search bar is doubled
      use_fullscreen_button: false
