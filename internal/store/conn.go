package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"

	_ "modernc.org/sqlite" // the driver
)

// conn is one SQLite connection that prepares each statement once.
// Its owner keeps calls from overlapping.
type conn struct {
	db       *sql.DB
	sql      *sql.Conn
	prepared map[string]*sql.Stmt
}

func dial(path, mode string) (*conn, error) {
	db, err := sql.Open("sqlite", address(path, "mode="+mode+"&_pragma=busy_timeout(5000)"))
	if err != nil {
		return nil, err
	}
	c, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &conn{db: db, sql: c, prepared: map[string]*sql.Stmt{}}, nil
}

func address(path, query string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

func (c *conn) unprepare() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	clear(c.prepared)
}

func (c *conn) close() error {
	c.unprepare()
	return errors.Join(c.sql.Close(), c.db.Close())
}

// script runs statements that are used once.
func (c *conn) script(statements string) error {
	_, err := c.sql.ExecContext(context.Background(), statements)
	return err
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt := c.prepared[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := c.sql.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

func (c *conn) exec(query string, args ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

// scanAll scans each row of a query into dest and then calls each.
func (c *conn) scanAll(query string, args []any, each func() error, dest ...any) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := each(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// scanOne scans a query's only row into dest, which it leaves alone if there is none.
func (c *conn) scanOne(query string, args []any, dest ...any) error {
	return c.scanAll(query, args, func() error { return nil }, dest...)
}

// transact runs body in a write transaction, which it commits unless body fails.
func (c *conn) transact(body func() error) error {
	if err := c.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := body()
	if err == nil {
		err = c.exec("COMMIT")
	}
	if err != nil {
		_ = c.script("ROLLBACK") // after some errors SQLite has already done so
	}
	return err
}
