"""Web frameworks and migration tools, which can reset a database."""

from hookd.analysis.programs.catalog.databases import CODE_CHANGES_ALL_ROWS, CODE_DROPS, DB_SHELL
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS
from hookd.analysis.programs.program import Program, Sql
from hookd.analysis.programs.targets import Target

_FRAMEWORK_QUERY = Sql(
    in_operands=True, when="sqlq|sql-query|sql:query|sql:cli|dbal:run-sql|*:query:sql|query"
)
_DATABASE_URL = Target("--url --database-url", "DATABASE_URL", also=Target("--env"))
_RAILS_RESETS = """... db:drop|db:drop:*|db:reset|db:reset:*|db:purge|db:purge:*|
    db:schema:load*|db:structure:load|db:migrate:reset|db:truncate_all|db:seed:replant|db:setup,
    db:migrate version=0, db drop|reset, not -T|--tasks|-D|--describe|-W|-n"""
_RAILS_TARGET = Target(
    "-e --environment",
    "RAILS_ENV",
    operands=r"RAILS_ENV=(\S+)",
    also=Target(variables="DATABASE_URL"),
)
_DOCTRINE_RESETS = """doctrine:database:drop|d:d:d, doctrine:schema:drop|
    doctrine:schema:update|d:s:d|d:s:u|orm:schema-tool:drop|orm:schema-tool:update -f|--force,
    doctrine:fixtures:load|d:f:l !--append, *migrations:migrate|d:m:m first|0"""

ROWS = (
    Program(
        "wp",
        sql=DB_SHELL,
        destroys={
            Effect.DROP_DATA: """db drop|reset|clean, site empty|delete,
                post|user|comment|term delete""",
            Effect.RESTORE_DATABASE: "db import",
        },
    ),
    Program(
        "drush",
        sql=_FRAMEWORK_QUERY,
        destroys={
            Effect.DROP_DATA: """
                sql-drop|sql:drop|sql-create|sql:create|si|site-install|site:install""",
            Effect.RESTORE_DATABASE: "sql-sync|sql:sync|archive:restore|archive-restore",
        },
    ),
    Program(
        "prisma",
        sql=Sql(when="db execute"),
        destroys={Effect.RESET_DATABASE: "migrate reset, db push --force-reset|--accept-data-loss"},
        target=_DATABASE_URL,
    ),
    Program(
        "drizzle-kit",
        destroys={Effect.RESET_DATABASE: "push|push:* --force, drop"},
        target=_DATABASE_URL,
    ),
    Program(
        "sequelize sequelize-cli",
        destroys={Effect.RESET_DATABASE: "db:drop|db:migrate:undo:all|db:seed:undo:all"},
        target=_DATABASE_URL,
    ),
    Program(
        "typeorm", sql=_FRAMEWORK_QUERY, destroys={Effect.RESET_DATABASE: "schema:drop|schema:sync"}
    ),
    Program(
        "typeorm-ts-node-commonjs typeorm-ts-node-esm",
        destroys={Effect.RESET_DATABASE: "schema:drop|schema:sync"},
    ),
    Program(
        "mikro-orm mikro-orm-esm",
        destroys={Effect.RESET_DATABASE: "schema:drop|schema:fresh -r|--run, migration:fresh"},
    ),
    Program(
        "knex", destroys={Effect.RESET_DATABASE: "migrate:rollback --all"}, target=_DATABASE_URL
    ),
    Program("kysely kysely-ctl", destroys={Effect.RESET_DATABASE: "migrate:rollback --all"}),
    Program(
        "ace adonis",
        destroys={
            Effect.RESET_DATABASE: """
                migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate,
                migration:rollback --batch=0"""
        },
    ),
    Program("db-migrate", destroys={Effect.RESET_DATABASE: "reset|reset:*|db:drop"}),
    Program(
        "payload", destroys={Effect.RESET_DATABASE: "migrate:fresh|migrate:reset|migrate:refresh"}
    ),
    # A script that is named for it does the same as the tool behind it.
    Program(
        "reset-db.sh",
        name_pattern=r"(?:(?:reset|drop|wipe|nuke|truncate)[_-]?(?:all[_-])?(?:db|database|tables)"
        r"|(?:db|database)[_-]?(?:reset|drop|wipe|nuke))\.\w+",
        destroys={Effect.RESET_DATABASE: ALWAYS},
    ),
    Program("skeema", destroys={Effect.RESET_DATABASE: "push --allow-unsafe"}),
    Program(
        "psqldef mysqldef sqlite3def mssqldef",
        destroys={Effect.RESET_DATABASE: "--enable-drop|--enable-drop-table"},
    ),
    Program(
        "sqlpackage",
        destroys={
            Effect.RESET_DATABASE: "... *blockonpossibledataloss=false|*createnewdatabase=true"
        },
    ),
    Program("directus", destroys={Effect.RESET_DATABASE: "schema apply -y|--yes"}),
    Program(
        "rails gitlab-rails",
        prints_secret="credentials:show",
        sql=Sql("-c -e", when="dbshell|dbconsole|db"),
        destroys={
            Effect.DROP_DATA: CODE_DROPS,
            Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS,
            Effect.RESET_DATABASE: _RAILS_RESETS,
        },
        target=_RAILS_TARGET,
    ),
    Program("hanami", destroys={Effect.RESET_DATABASE: _RAILS_RESETS}),
    Program(
        "rake gitlab-rake",
        destroys={
            Effect.RESET_DATABASE: _RAILS_RESETS,
            Effect.RESTORE_DATABASE: "restore|gitlab:backup:restore",
            Effect.PUBLISH_PACKAGE: "release|release:rubygem_push, not -T|--tasks|-D|-n",
        },
        target=_RAILS_TARGET,
    ),
    Program(
        "manage.py django-admin django",
        sql=Sql("-c -e", when="dbshell|dbconsole|db"),
        destroys={
            Effect.DROP_DATA: CODE_DROPS,
            Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS,
            Effect.RESET_DATABASE: "flush|reset_db|reset_schema, migrate * zero !--fake|--plan",
        },
        target=Target(variables="DATABASE_URL"),
    ),
    Program(
        "alembic",
        destroys={Effect.RESET_DATABASE: "downgrade base !--sql"},
        target=Target(variables="DATABASE_URL"),
    ),
    Program(
        "flask",
        destroys={
            Effect.DROP_DATA: CODE_DROPS,
            Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS,
            Effect.RESET_DATABASE: "db downgrade base, db drop|reset, drop-db|drop_db|reset-db",
        },
    ),
    Program("superset", destroys={Effect.RESET_DATABASE: "db reset|clean"}),
    Program("aerich", destroys={Effect.RESET_DATABASE: "downgrade -d|--delete"}),
    Program("yoyo", destroys={Effect.RESET_DATABASE: "rollback -a|--all"}),
    Program(
        "artisan",
        sql=Sql("-c -e", when="dbshell|dbconsole|db"),
        destroys={
            Effect.DROP_DATA: CODE_DROPS,
            Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS,
            Effect.RESET_DATABASE: """
                migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--pretend""",
            Effect.DELETE_MESSAGES: "queue:clear|queue:flush|horizon:clear",
        },
    ),
    Program("console", sql=_FRAMEWORK_QUERY, destroys={Effect.RESET_DATABASE: _DOCTRINE_RESETS}),
    Program("doctrine doctrine-migrations", destroys={Effect.RESET_DATABASE: _DOCTRINE_RESETS}),
    Program("phinx cake", destroys={Effect.RESET_DATABASE: "... rollback -t=0|--target=0"}),
    Program(
        "yii spark",
        destroys={Effect.RESET_DATABASE: "migrate/fresh|migrate:refresh, migrate/down all"},
    ),
    Program(
        "mix",
        destroys={
            Effect.DROP_DATA: CODE_DROPS,
            Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS,
            Effect.RESET_DATABASE: """... ecto.drop*|ecto.reset*|ash.reset|ash_postgres.drop,
                ecto.rollback --all, not help""",
            Effect.WITHDRAW_PACKAGE: """hex.retire !--unretire, hex.publish --revert,
                hex.owner remove|transfer""",
            Effect.PUBLISH_PACKAGE: "hex.publish",
        },
    ),
    Program(
        "flyway",
        destroys={Effect.RESET_DATABASE: "... clean|undo"},
        target=Target("-url", "FLYWAY_URL"),
    ),
    Program(
        "liquibase",
        destroys={
            Effect.RESET_DATABASE: "... drop-all|dropall|rollback|rollback-to-date|rollbacktodate"
        },
        target=Target("--url", "LIQUIBASE_COMMAND_URL"),
    ),
    Program(
        "migrate",
        destroys={Effect.RESET_DATABASE: "drop, down $, down -all"},
        target=Target("-database"),
    ),
    Program(
        "goose", destroys={Effect.RESET_DATABASE: "... reset, ... down-to 0, not ... create *"}
    ),
    Program("sql-migrate", destroys={Effect.RESET_DATABASE: "down -limit=0|--limit=0"}),
    Program("tern", destroys={Effect.RESET_DATABASE: "migrate -d=0|--destination=0"}),
    Program(
        "bench",
        destroys={Effect.RESET_DATABASE: "reinstall|drop-site", Effect.RESTORE_DATABASE: "restore"},
    ),
    Program("odoo odoo-bin", destroys={Effect.RESET_DATABASE: "db drop"}),
    Program(
        "magento",
        destroys={Effect.RESET_DATABASE: "setup:uninstall, setup:install --cleanup-database"},
    ),
    Program("dbmate", destroys={Effect.RESET_DATABASE: "drop"}, target=_DATABASE_URL),
    Program("soda buffalo", destroys={Effect.RESET_DATABASE: "drop|reset, pop|db drop|reset"}),
    Program(
        "diesel sqlx",
        destroys={Effect.RESET_DATABASE: "database|db reset|drop, migration revert|redo -a|--all"},
        target=_DATABASE_URL,
    ),
    Program(
        "sea-orm-cli",
        destroys={Effect.RESET_DATABASE: "migrate fresh|reset|refresh"},
        target=_DATABASE_URL,
    ),
    Program("sqitch", destroys={Effect.RESET_DATABASE: "revert|rebase !--to|--onto"}),
    Program(
        "hasura",
        destroys={
            Effect.RESET_DATABASE: """migrate apply --down=all, migrate delete --all,
                metadata clear"""
        },
    ),
    Program("graphile-migrate", destroys={Effect.RESET_DATABASE: "reset"}),
    Program(
        "dbt",
        destroys={
            Effect.RESET_DATABASE: """run|build|seed --full-refresh|-f,
                run-operation drop*|truncate*|delete*"""
        },
        target=Target("-t --target", "DBT_TARGET"),
    ),
    Program("strapi", destroys={Effect.RESTORE_DATABASE: "import|transfer"}),
)
