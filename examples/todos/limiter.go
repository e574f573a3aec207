package main

import "github.com/actord/actord/sdk"

type (
	Bucket struct {
		Bucket string
		Limit  int64
	}
	Minute struct {
		Bucket string
		Minute int64
	}
	Wait struct{ Seconds int64 }
)

var (
	forgetHits = db.Write[Minute](`DELETE FROM hits WHERE minute < :minute`)
	countHit   = db.Returning[Minute, Count](`
		INSERT INTO hits VALUES (:bucket, :minute, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count`)
)

var Hit = db.Transaction("hit", hit)

// hit admits so many calls for a bucket in each minute.
func hit(tx *sdk.Tx, in Bucket) (Count, error) {
	now := Minute{in.Bucket, tx.Time.Unix() / 60}
	if _, err := forgetHits.Run(tx, now); err != nil {
		return Count{}, err
	}
	hits, err := countHit.First(tx, now)
	if hits.Count > in.Limit {
		return Count{}, sdk.RejectWith("Limited", Wait{60 - tx.Time.Unix()%60})
	}
	return hits, err
}
